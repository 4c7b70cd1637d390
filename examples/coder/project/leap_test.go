package calendar

import "testing"

func TestIsLeap(t *testing.T) {
	for year, want := range map[int]bool{1900: false, 2000: true, 2023: false, 2024: true} {
		if IsLeap(year) != want {
			t.Errorf("IsLeap(%d) should be %v", year, want)
		}
	}
}
