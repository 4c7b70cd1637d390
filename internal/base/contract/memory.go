package contract

// MemoryLimit is how many hits a search returns that asked for length.
func MemoryLimit(length int) int {
	if length <= 0 {
		return 5
	}
	return min(length, 50)
}
