// Package connector holds the settings that the connectors share. The connectors are the
// packages below it: kafka, mqtt, nats and postgres. A program links only those that it
// puts in a pipeline.Registry, and the weir command has them all.
//
// In an address, a user name, a password or a token, ${NAME} stands for an environment
// variable. No error holds a password or a token.
package connector
