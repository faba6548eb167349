package term

import (
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSkippingToALiteralChangesNoMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(most int, parts ...string) (text string) {
		for range 1 + random.IntN(most) {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	shortened := 0
	for range 2000 {
		pattern := draw(4, "a", "ab", "é", "(&|^)", "^", "(?m:^)", `\b`, `\B`, ".", "(.?)", "([^&]*)", "(a|é&)", "(?i:b)", "$", `\x{FFFD}`, "b{2}")
		re, required := regexp.MustCompile(pattern), findRequired(pattern)
		for range 20 {
			text := draw(10, "a", "b", "B", "é", "&", "\n", "\xff", "\xc3", "\xa9")
			var got []string
			if rest, possible := required.skip(text); possible {
				got = re.FindStringSubmatch(rest)
				shortened += int(oneIf(got != nil && rest != text))
			}
			require.Equal(t, re.FindStringSubmatch(text), got, "%q in %q", pattern, text)
		}
	}
	require.Greater(t, shortened, 200)
}
