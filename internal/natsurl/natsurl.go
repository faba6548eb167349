// Package natsurl keeps the passwords in NATS URLs out of messages.
package natsurl

import (
	"errors"
	"net/url"
	"strings"
)

// Hosts returns the part of the URLs that may be shown. It refuses, without quoting
// them, any in which some of a password could be taken for a host and so end up in an error.
func Hosts(urls string) (string, error) {
	var hosts []string
	for text := range strings.SplitSeq(urls, ",") {
		if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		u, err := url.Parse(text)
		if err != nil || u.Host == "" || (u.User != nil) != strings.Contains(urls, "@") || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return "", errors.New("the server must be given as nats://HOST:PORT, or several with commas between; " +
				"put any USER:PASSWORD@ or TOKEN@ in each of them, with special characters percent-encoded")
		}
		hosts = append(hosts, u.Host)
	}
	return strings.Join(hosts, ", "), nil
}
