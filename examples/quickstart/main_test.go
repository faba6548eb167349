package main

func Example() {
	main()
	// Output:
	// window_start          window_end            high  trades
	// 2026-01-05T09:30:00Z  2026-01-05T09:31:00Z    10       2
}
