package sandbox

import "testing"

// This fails if a new version of the SDK has moved the field that exportOf reads.
func TestAnInstanceKeepsItsEntryPoint(t *testing.T) {
	pool := guestPool(t, Policy{})
	wantOutput(t, pool, "count", "1")
	kept := pool.members[0].last.function
	wantOutput(t, pool, "count", "2")
	if kept == nil || pool.members[0].last.function != kept {
		t.Errorf("the entry point was %v, and is %v", kept, pool.members[0].last.function)
	}
}
