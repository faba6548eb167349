// Package chains tests what no single step's tests can see: that every step and table
// gives a correction the same meaning, that random chains of steps are exact under
// corrections, and that a changed pipeline takes the checkpoint of the old one.
//
// For a longer search:
//
//	go test ./internal/testing/chains -run Random -seeds 5000
//
// A failure is shrunk, and printed as a pipeline file and its rows. A new step gets a line
// in subjects and a method of generator.
package chains
