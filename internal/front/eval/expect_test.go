package eval

import "testing"

func TestAValueOfStateFitsOnlyItself(t *testing.T) {
	for _, c := range []struct {
		wanted any
		value  string
		fits   bool
	}{
		{int64(1152921504606846979), "1152921504606846979", true},
		{int64(1152921504606846980), "1152921504606846979", false},
		{[]any{int64(1152921504606846980)}, "[1152921504606846979]", false},
		{map[string]any{"n": int64(2), "x": 0.1}, `{"x": 0.10, "n": 2.0}`, true},
		{int64(2), `"2"`, false},
		{int64(2), "", false},
	} {
		if fits(c.wanted, []byte(c.value)) != c.fits {
			t.Errorf("that %v fits %s should be %t", c.wanted, c.value, c.fits)
		}
	}
}
