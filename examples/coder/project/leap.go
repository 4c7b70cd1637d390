// Package calendar has a fault for the example to mend.
package calendar

// IsLeap reports whether a year has 366 days.
func IsLeap(year int) bool {
	return year%4 == 0 && year%100 != 0
}
