// Package release tests the two promises against a build of the released commit, which it takes from
// the repository's history. It is slow, so it runs only when asked:
//
//	WEIR_RELEASE=1 go test ./internal/testing/release
//	go test ./internal/testing/release -seeds 1-5000   # more, or other, pipelines
//
// Each seed gives a pipeline file and small inputs. Today's command must write the same rows and
// rejected rows as the released one, for every step, and must go on from its checkpoint. A failure
// is shrunk, and printed with the files and the commands that show it.
//
// Some results were wrong in the release and have been corrected. The generator keeps clear of
// those, each where a comment starts with "Corrected:".
package release
