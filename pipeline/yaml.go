package pipeline

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of a pipeline file. Its size counts again with aliases written out.
const (
	maxBytes  = 1 << 20
	maxDepth  = 32
	maxNodes  = 1000   // sources and steps together
	maxInputs = 10_000 // of all steps together
)

const quoteAdvice = `put the whole value in quotes, as in "msum(x, 3)"`

var yamlError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

// readYAML returns the file's only document, or nil after reporting why not.
func readYAML(text []byte, r *report) *yaml.Node {
	if len(text) > maxBytes {
		r.addf(0, "it is over %d bytes, the limit for a pipeline file", maxBytes)
		return nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), text)
	if err != nil {
		r.addf(0, "%w", err)
		return nil
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			reportSyntax(err, r)
			return nil
		}
		if content := document.Content[0]; root == nil || isNull(root) {
			root = content
		} else if !isNull(content) {
			r.addf(content.Line, "a second YAML document starts here; a pipeline file has one")
			return nil
		}
	}
	if root == nil || isNull(root) {
		r.addf(0, "it is empty; a pipeline file has sources and steps")
		return nil
	}
	if budget := 2 * maxBytes; !fits(root, 0, &budget) {
		r.addf(0, "with its aliases written out, it is over %d bytes or %d levels deep", 2*maxBytes, maxDepth)
		return nil
	}
	if findTraps(root, false, exclamations(text), r); len(r.mistakes) > 0 {
		return nil
	}
	return root
}

func reportSyntax(err error, r *report) {
	line, problem := 0, err.Error()
	if match := yamlError.FindStringSubmatch(problem); match != nil {
		line, _ = strconv.Atoi(match[1])
		problem = match[2]
	}
	advice := "indent with spaces, and if a value has a colon, comma, question mark, bracket or quote in it, " + quoteAdvice
	if strings.Contains(problem, "UTF-8") || strings.Contains(problem, "control characters") {
		advice = "save it as UTF-8 text"
	}
	r.addf(line, "this is not valid YAML, here or just below: %s; %s", problem, advice)
}

// fits takes the size of n from budget, following aliases, and stops when it is spent.
func fits(n *yaml.Node, depth int, budget *int) bool {
	if *budget -= 1 + len(n.Value); *budget < 0 || depth > maxDepth {
		return false
	}
	for _, child := range resolve(n).Content {
		if !fits(resolve(child), depth+1, budget) {
			return false
		}
	}
	return true
}

type place struct{ line, column int }

// exclamations finds each "!". At the start of a value YAML takes it for a tag,
// and may drop it without a trace, which would turn a condition into its opposite.
func exclamations(text []byte) map[place]bool {
	found, at := map[place]bool{}, place{1, 1}
	for _, c := range strings.ReplaceAll(string(text), "\r\n", "\n") {
		if c == '!' {
			found[at] = true
		}
		if at.column++; strings.ContainsRune("\n\r\u0085\u2028\u2029", c) {
			at = place{at.line + 1, 1}
		}
	}
	return found
}

// findTraps reports valid YAML that does not mean what its author thought.
func findTraps(n *yaml.Node, inFlow bool, exclamations map[place]bool, r *report) {
	switch {
	case n.Kind != yaml.ScalarNode:
	case exclamations[place{n.Line, n.Column}]:
		r.addf(n.Line, `YAML takes a "!" at the start of a value for a tag: write "not" instead, or put the value in quotes`)
	case inFlow && n.Style == 0 && strings.Count(n.Value, "(") > strings.Count(n.Value, ")"):
		r.addf(n.Line, "%q has no closing parenthesis; between { } or [ ] a comma ends a YAML value, so %s", n.Value, quoteAdvice)
	}
	for _, child := range n.Content {
		findTraps(child, n.Style&yaml.FlowStyle != 0, exclamations, r)
	}
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// isBlank is narrower than isNull: the word null is also an expression, and a name.
func isBlank(n *yaml.Node) bool { return isNull(n) && n.Value == "" }
