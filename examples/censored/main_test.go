package main

func Example() {
	main()
	// Output:
	// intercept -1.00 ± 0.030
	// slope 2.01 ± 0.024
	// noise 0.50 ± 0.009
}
