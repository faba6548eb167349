package message

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir/table"
)

// Brokers drop a client whose address is too long or too deep, and that row would then stop
// the sink for good. NATS allows 4,096 bytes by default, and Mosquitto 200 levels.
const (
	longestValue = 1024
	deepestValue = 100
)

// Syntax is how a broker spells its topics or subjects.
type Syntax struct {
	// Noun is the setting's key, such as "topic".
	Noun      string
	Separator string
	// Reserved lists the characters that an address to publish to cannot have.
	Reserved string
}

// Address gives each row its topic or subject.
type Address struct {
	syntax  Syntax
	texts   []string // before, between and after the columns
	columns []int
	whole   bool // the one column is the address, so its separators count
}

var placeholder = regexp.MustCompile(`\{([^{}]*)\}`)

// NewAddress takes either a template, in which {NAME} is a column's value as one level, or
// a column that holds the whole address.
func NewAddress(syntax Syntax, schema *table.Schema, template, column string) (*Address, error) {
	if (template == "") == (column == "") {
		return nil, fmt.Errorf("it needs either %s or %[1]sColumn", syntax.Noun)
	}
	if column != "" {
		at, err := schema.Find(column)
		if err != nil {
			return nil, fmt.Errorf("%sColumn: %w", syntax.Noun, err)
		}
		return &Address{syntax, []string{"", ""}, []int{at}, true}, nil
	}
	a := &Address{syntax: syntax, texts: placeholder.Split(template, -1)}
	for _, match := range placeholder.FindAllStringSubmatch(template, -1) {
		at, err := schema.Find(match[1])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", syntax.Noun, err)
		}
		a.columns = append(a.columns, at)
	}
	if fixed := strings.Join(a.texts, ""); strings.ContainsAny(fixed, syntax.Reserved+"{}") || strings.ContainsFunc(fixed, unicode.IsControl) {
		return nil, fmt.Errorf("%s: %q has a control character, a stray brace or one of %q", syntax.Noun, template, syntax.Reserved)
	}
	return a, nil
}

// Of returns a row's address. No value can make it a wildcard, an invalid address or one of
// the broker's own, which start with $.
func (a *Address) Of(b table.Batch, row int) string {
	var address strings.Builder
	address.WriteString(a.texts[0])
	for i, at := range a.columns {
		value := b.Columns()[at].Text(row)
		levels := []string{value[:min(len(value), longestValue/len(a.columns))]}
		if a.whole {
			levels = strings.SplitN(levels[0], a.syntax.Separator, deepestValue)
		}
		for j, level := range levels {
			if j > 0 {
				address.WriteString(a.syntax.Separator)
			}
			a.writeLevel(&address, level)
		}
		address.WriteString(a.texts[i+1])
	}
	return address.String()
}

func (a *Address) writeLevel(address *strings.Builder, level string) {
	if level == "" {
		address.WriteByte('_')
	}
	for level != "" {
		r, size := utf8.DecodeRuneInString(level)
		isSpecial := r == '%' || r == '$' && address.Len() == 0 || strings.ContainsRune(a.syntax.Separator, r) || strings.ContainsRune(a.syntax.Reserved, r)
		if isSpecial || r == utf8.RuneError || !unicode.IsPrint(r) {
			for _, c := range []byte(level[:size]) {
				fmt.Fprintf(address, "%%%02X", c)
			}
		} else {
			address.WriteRune(r)
		}
		level = level[size:]
	}
}
