package remote

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

func TestDataThatMayBeRoundedSaysSo(t *testing.T) {
	for id, noted := range map[string]bool{"1152921504606846979": true, "9007199254740991": false, `"1152921504606846979"`: false} {
		var parts a2a.ContentParts
		if err := json.Unmarshal([]byte(`[{"data": {"rows": [{"id": `+id+`}]}}]`), &parts); err != nil {
			t.Fatal(err)
		}
		if blocks := blocksOf(parts, ""); strings.Contains(blocks[len(blocks)-1].Text, "may be rounded") != noted {
			t.Errorf("%s gives %+v", id, blocks)
		}
	}
}
