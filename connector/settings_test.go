//go:build unix

package connector_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/connector/kafka"
	"github.com/weir/weir/connector/mqtt"
	"github.com/weir/weir/connector/nats"
	"github.com/weir/weir/connector/postgres"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/servers"
	"github.com/weir/weir/service"
	"github.com/weir/weir/table"
)

func build(text string) error {
	p, err := registry().Parse([]byte(text))
	if err == nil {
		_, err = p.Build(dag.Config{})
	}
	return err
}

func TestThePipelinesInTheDocsBuild(t *testing.T) {
	page, err := os.ReadFile("../docs/connectors.md")
	require.NoError(t, err)
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		assert.NoError(t, build(string(block[1])))
	}
}

func TestMistakesAreFoundBeforeConnecting(t *testing.T) {
	for settings, want := range map[string]string{
		"kafka: {topic: t}":                                     "line 2: in: kafka: it needs brokers",
		"kafka: {brokers: b}":                                   "it needs a topic",
		"kafka: {brokers: b, topic: t, start: now}":             "earliest or latest",
		"kafka: {brokers: b, topic: t, password: p}":            "need a user",
		"kafka: {brokers: b, topic: t, user: u, mechanism: md}": "must be plain",
		"kafka: {brokers: b, topic: t, keyColumn: id}":          "keyColumn: ",
		"mqtt: {topic: t}":                                      "it needs a url",
		"mqtt: {url: u, topic: a/#/b}":                          "is not a filter",
		"mqtt: {url: u, topic: t, topicColumn: sim}":            `did you mean "sym"`,
		"nats: {url: u, subject: a..b}":                         "empty token",
	} {
		assert.ErrorContains(t, build("sources:\n  in: {columns: {id: LONG, sym: SYMBOL}, "+settings+"}"), want)
	}
	for settings, want := range map[string]string{
		"kafka: {brokers: b, topic: t, key: sym}":           "line 5: sink: kafka: key: the output has corrections",
		"from: in, kafka: {brokers: b, topic: t, key: sim}": `did you mean "sym"`,
		"mqtt: {url: u}":                                        "either topic or topicColumn",
		"mqtt: {url: u, topic: a/+}":                            "one of",
		`mqtt: {url: u, topic: "a/{sim}"}`:                      `did you mean "sym"`,
		`nats: {url: u, subject: "a.{sym"}`:                     "stray brace",
		"postgres: {table: t}":                                  "it needs a url",
		"postgres: {url: u, table: a.b.c}":                      "NAME or SCHEMA.NAME",
		"from: flagged, postgres: {url: u, table: t}":           "no row key",
		"postgres: {url: u, table: t" + longName + "}":          "63 bytes",
		"from: in, postgres: {url: u, table: t, key: [id, id]}": "key: ",
	} {
		assert.ErrorContains(t, build(`sources:
  in: {columns: {id: LONG, sym: SYMBOL}}
  flagged: {columns: {flag: SYMBOL, n: LONG}, statusColumn: flag}
steps: [{name: tagged, from: in, status: {key: id}}]
sinks: [{`+settings+"}]"), want)
	}
}

const longName = "0123456789012345678901234567890123456789012345678901234567890123"

// Each of these is refused before any connection is tried.
func TestAPasswordInAMistypedAddressIsNotShown(t *testing.T) {
	const login = "weir:" + servers.Password + "@127.0.0.1:1"
	for _, sink := range []service.Sink{
		kafka.Sink{Connection: kafka.Connection{Brokers: []string{login}}, Topic: "t"},
		mqtt.Sink{Connection: mqtt.Connection{URL: "mqtt://" + login}, Topic: "t"},
		nats.Sink{Connection: nats.Connection{URL: "nats://" + login}, Subject: "s"},
		postgres.Sink{URL: "postgres://" + login + "/db", Table: "t"},
	} {
		_, err := sink.Open(t.Context(), service.SinkTarget{Schema: table.MustSchema("n LONG")})
		require.ErrorContains(t, err, "must be")
		assert.NotContains(t, err.Error(), "s3cret")
		assert.NotContains(t, err.Error(), "pa55")
	}
}
