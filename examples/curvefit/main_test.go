package main

func Example() {
	main()
	// Output: amplitude 2.00, damping 0.30, frequency 1.50
}
