package main

func Example() {
	main()
	// Output:
	// infection 1.23, recovery 0.39 a day
	// cost -4377.85, and in plain Go -4377.85
}
