package main

func Example() {
	main()
	// Output:
	// worst error 3.1 by odometry, 0.2 after the fit
}
