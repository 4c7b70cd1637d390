package schema

import "testing"

func TestCoerceFollowsConditionsAndKeepsEntries(t *testing.T) {
	const schema = `{"properties":{"labels":{"additionalProperties":{"type":"string"}}},"if":{"required":["labels"]},"then":{"properties":{"n":{"type":"integer"}}}}`
	// In a map, null may mean "remove this one", so it is left to be refused.
	if got := string(Coerce([]byte(schema), []byte(`{"labels":{"a":null},"n":"1"}`))); got != `{"labels":{"a":null},"n":1}` {
		t.Errorf("got %s", got)
	}
}
