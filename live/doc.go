// Package live shows a running graph over HTTP: a page for people, and each node's stats,
// state, newest rows and changes for programs.
//
// [New] returns the handler of any [dag.Graph]. It only reads, keeps a bounded number of each
// output's rows, and never makes the graph wait for a client. The page is embedded and loads
// nothing from elsewhere.
//
// The handler checks no Host, Origin or password: whoever can reach it can read every row.
// Package service has those checks. The endpoints are in docs/live.md in the repository.
package live
