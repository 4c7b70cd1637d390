package mount

import "testing"

func TestOtherSpellingsOfAHiddenName(t *testing.T) {
	for _, name := range []string{".GIT", ".git.", ".env ", ".g\u200cit"} {
		if !alwaysHidden(fold(name)) {
			t.Errorf("%q is not hidden", name)
		}
	}
	if fold("Caf\u00e9") != fold("cafe\u0301") || alwaysHidden(fold(".gitignore")) {
		t.Error("names fold wrongly")
	}
	for name, want := range map[string]bool{"GIT~1": true, "AGENT~1.TOM": true, "agent.toml::$DATA": true, `a\..`: true, "notes.txt~": false} {
		if isWindowsAlias(name) != want {
			t.Errorf("%q: want %v", name, want)
		}
	}
}
