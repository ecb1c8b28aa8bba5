package main

func Example() {
	main()
	// Output:
	// pole of 0.30 kg: solved, with an effort of 58.9
	// pole of 0.35 kg: solved, with an effort of 62.4
}
