package main

func Example() {
	main()
	// Output:
	// amplitude 1.999 ± 0.0015
	// damping 0.300 ± 0.0003
	// frequency 1.500 ± 0.0002
}
