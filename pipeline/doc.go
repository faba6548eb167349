// Package pipeline reads pipeline files: a graph's sources and steps, in YAML.
//
// [Load] and [Parse] give a [Pipeline], which is plain data: each step holds the
// same typed config that Go code would pass to package dag, and a key in the file
// is that config's field with a small first letter. [Pipeline.Build] makes a graph
// of it, as often as needed and without opening any data file. The keys are listed
// in docs/pipeline.md in the repository.
package pipeline
