package main

// The fit recovers the values that the series was simulated with.
func Example() {
	main()
	// Output: alpha 0.3, effects [2.0 -1.0 0.5]
}
