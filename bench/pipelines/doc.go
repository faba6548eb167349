// Command pipelines draws ordinary pipelines and their data from seeds, and times each in weir,
// Polars and DuckDB. It prints weir's ratio to the faster peer, the geometric mean and the worst five.
//
//	go run ./bench/pipelines                              # seeds 1 to 30
//	go run ./bench/pipelines 101-130 named                # other seeds, and the named jobs
//	go run ./bench/pipelines -workers 2 1-30              # two workers against one, and against peers with two threads
//	go run ./bench/pipelines -show 7 sessions             # what each engine is given
//	go run ./bench/pipelines -alone -cpuprofile /tmp/p 7  # no Python; then go tool pprof /tmp/p/7.prof
//	go run ./bench/pipelines -cpu -cache /tmp/c 1-30      # for tuning: runs the peers only the first time
//
// Tune on some seeds, and report on fresh ones, without -cache, on a quiet machine. Longer -turns steady the ratios.
//
// # Method
//
// A job has 4 million made-up rows, shared among its feeds; a lookup's table comes on top, and
// loading it is timed. weir gets them as Arrow records of 4,096 with shared dictionaries, through
// the public graph API, with GOMAXPROCS at the number of workers. Building and finishing the graph
// are timed. Its sink is a callback that reads one value from each column of each batch.
//
// The peers get whole tables in memory, with symbols as enums. They keep their output, which weir
// does not, but compute only the final result, where weir also sends each version on the way.
// A step has one or more Polars forms. Each engine of Polars tries every combination on a tenth of
// the rows and runs its fastest on all, and the faster engine counts. DuckDB has one form, and sits
// out jobs with an exponential average, which it lacks. Then weir and the faster peer take turns,
// and each one's best run counts.
//
// weir must reject no row, and the folded result must equal that of each peer, or the command
// fails and keeps both in files. They are compared by a digest. A run of weir or DuckDB that passes
// -limit is stopped: its result is not checked, and its speed is marked <. For weir that is
// the speed until then, which would only fall as its state grew.
//
// # What is drawn
//
// The proportions are the weights in drawFeed, kinds and each step's file. A chain has one to three
// steps, after the status step of a feed with corrections. What a step computes is read by a later
// one or is in the result, so that no engine can skip it. Times never tie, since the engines break
// ties differently. Windows emit on close or by batch, as the peers have no counterpart to a result
// after every row.
//
// To add a kind of step, write a file like step_lookup.go and a line in kinds.
package main
