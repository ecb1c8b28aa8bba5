package main

func Example() {
	main()
	// Output: minimum 0.000000 at [1.000000 1.000000 1.000000 1.000000 1.000000]
}
