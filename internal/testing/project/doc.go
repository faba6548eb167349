// Package project has no code, only tests of the repository as a whole: that the
// exported API is the one on record, that imports follow the layers, and that the
// code and links in the docs work.
package project
