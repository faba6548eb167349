// Package pipeline reads and runs pipeline files: a graph's sources and steps, in YAML.
//
// [Load] and [Parse] give a [Pipeline], which is plain data: each step holds the
// same typed config that Go code would pass to package dag, and a key in the file
// is that config's field with a small first letter. A [Registry] lets the file name
// kinds of your own. The keys are listed in docs/pipeline.md in the repository.
//
// [Pipeline.Open] opens the files and gives a [Runner], which runs them as the weir
// command does. [Pipeline.Build] only makes a graph, as often as needed and without
// opening any data file.
package pipeline
