package service

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const maxQueryBytes = 8 << 10

// gate refuses the requests that must not reach the service.
//
// Any web page can make a browser send requests to loopback. Such a request has the page's
// Origin or, if the page's own name has been pointed at loopback, that name as its Host.
type gate struct {
	config HTTPConfig
	next   http.Handler
}

func (g gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("X-Frame-Options", "DENY")
	w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
	switch {
	case g.config.Token == "" && !g.isKnownHost(r.Host):
		refuse(w, http.StatusForbidden, "the Host header names neither loopback nor an allowed host")
	case !g.isOwnOrigin(r):
		refuse(w, http.StatusForbidden, "requests from other sites are refused")
	case r.URL.Path != "/healthz" && !g.hasToken(r):
		w.Header().Set("WWW-Authenticate", `Basic realm="weir"`) // so that a browser asks for it
		refuse(w, http.StatusUnauthorized, "give the token, as a bearer token or as the password")
	case len(r.URL.RawQuery) > maxQueryBytes:
		refuse(w, http.StatusRequestURITooLong, "the query is longer than 8 KiB")
	default:
		g.next.ServeHTTP(w, r)
	}
}

func (g gate) isKnownHost(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback() || g.isAllowed(host)
}

func (g gate) isAllowed(host string) bool {
	return slices.ContainsFunc(g.config.Hosts, func(allowed string) bool { return strings.EqualFold(allowed, host) })
}

func (g gate) isOwnOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	if origin == "" {
		return true
	}
	u, err := url.Parse(origin)
	return err == nil && u.Host != "" && (strings.EqualFold(u.Host, r.Host) || g.isAllowed(u.Hostname()))
}

func (g gate) hasToken(r *http.Request) bool {
	if g.config.Token == "" {
		return true
	}
	_, given, isBasic := r.BasicAuth()
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); !isBasic && strings.EqualFold(scheme, "Bearer") {
		given = token
	}
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(g.config.Token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
