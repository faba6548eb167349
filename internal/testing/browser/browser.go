// Package browser drives a headless Chromium from a test, by the DevTools protocol over a pipe.
package browser

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// patience bounds every wait. Nothing waits for it unless something is wrong.
const patience = time.Minute

// Page is a tab. A script's uncaught exception fails the test.
type Page struct {
	t        testing.TB
	requests *os.File
	replies  *os.File
	reader   *bufio.Reader
	session  string
	calls    int
}

type object = map[string]any

// Start opens a blank page. It skips the test unless $WEIR_CHROMIUM names a Chromium, or one is on the path.
func Start(t testing.TB) *Page {
	t.Helper()
	var program string
	for _, name := range []string{os.Getenv("WEIR_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			program = path
			break
		}
	}
	if program == "" {
		t.Skip("this test needs chromium on the path, or in $WEIR_CHROMIUM")
	}
	profile, err := os.MkdirTemp("", "weir-browser") //nolint:usetesting // t.TempDir fails if a child of the browser is still writing
	require.NoError(t, err)
	command := exec.Command(program, "--headless", "--remote-debugging-pipe", "--user-data-dir="+profile, "--disable-gpu", "--disable-quic",
		"--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync", "--hide-scrollbars",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		command.Args = append(command.Args, "--no-sandbox") // it does not start as root otherwise
	}
	theirRequests, requests, err := os.Pipe()
	require.NoError(t, err)
	replies, theirReplies, err := os.Pipe()
	require.NoError(t, err)
	command.ExtraFiles = []*os.File{theirRequests, theirReplies}
	require.NoError(t, command.Start())
	require.NoError(t, errors.Join(theirRequests.Close(), theirReplies.Close()))
	t.Cleanup(func() {
		_ = requests.Close() // at which the browser exits
		defer time.AfterFunc(10*time.Second, func() { _ = command.Process.Kill() }).Stop()
		_, _, _ = command.Wait(), replies.Close(), os.RemoveAll(profile)
	})

	p := &Page{t: t, requests: requests, replies: replies, reader: bufio.NewReader(replies)}
	var target struct{ TargetID, SessionID string }
	p.call(&target, "Target.createTarget", object{"url": "about:blank"})
	p.call(&target, "Target.attachToTarget", object{"targetId": target.TargetID, "flatten": true})
	p.session = target.SessionID
	p.call(nil, "Runtime.enable", object{})
	return p
}

// call sends a command, and decodes its result unless that is nil. Each message ends in a zero byte.
func (p *Page) call(result any, method string, parameters object) {
	p.t.Helper()
	p.calls++
	request := object{"id": p.calls, "method": method, "params": parameters}
	if p.session != "" {
		request["sessionId"] = p.session
	}
	text, err := json.Marshal(request)
	require.NoError(p.t, err)
	_, err = p.requests.Write(append(text, 0))
	require.NoError(p.t, errors.Join(err, p.replies.SetReadDeadline(time.Now().Add(patience))))
	for {
		text, err := p.reader.ReadBytes(0)
		require.NoError(p.t, err, method)
		var reply struct {
			ID                    int
			Method                string
			Result, Error, Params json.RawMessage
		}
		require.NoError(p.t, json.Unmarshal(text[:len(text)-1], &reply))
		if reply.Method == "Runtime.exceptionThrown" {
			p.t.Errorf("the page threw %s", reply.Params)
		}
		if reply.ID != p.calls {
			continue
		}
		require.Empty(p.t, string(reply.Error), method)
		if result != nil {
			require.NoError(p.t, json.Unmarshal(reply.Result, result))
		}
		return
	}
}

// Open goes to a URL.
func (p *Page) Open(url string) { p.call(nil, "Page.navigate", object{"url": url}) }

// Emulate sets the window's size in CSS pixels, and the colour scheme: "light" or "dark".
func (p *Page) Emulate(width, height int, scheme string) {
	p.call(nil, "Emulation.setDeviceMetricsOverride", object{"width": width, "height": height, "deviceScaleFactor": 1.5, "mobile": false})
	p.call(nil, "Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": scheme}}})
}

// Eval returns the value of a script's expression, as JSON.
func (p *Page) Eval(expression string) string {
	p.t.Helper()
	var reply struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails json.RawMessage
	}
	p.call(&reply, "Runtime.evaluate", object{"expression": expression, "returnByValue": true})
	require.Empty(p.t, string(reply.ExceptionDetails), expression)
	return string(reply.Result.Value)
}

// Await waits until a script's expression is true.
func (p *Page) Await(expression string) {
	p.t.Helper()
	for start := time.Now(); p.Eval("Boolean("+expression+")") != "true"; time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > patience {
			p.t.Fatalf("this never came true: %s\nThe page says %s", expression, p.Eval("document.body.innerText"))
		}
	}
}

// AwaitTexts waits until the visible elements that match a selector have exactly the given texts.
func (p *Page) AwaitTexts(selector string, want ...string) {
	p.t.Helper()
	texts, err := json.Marshal(append([]string{}, want...))
	require.NoError(p.t, err)
	p.Await(fmt.Sprintf(`JSON.stringify([...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.textContent)) === JSON.stringify(%s)`, selector, texts))
}

// Click waits for an element, and clicks its middle with the mouse.
func (p *Page) Click(selector string) {
	p.t.Helper()
	element := fmt.Sprintf("document.querySelector(%q)", selector)
	p.Await(element + "?.checkVisibility()")
	var at struct{ X, Y float64 }
	require.NoError(p.t, json.Unmarshal([]byte(p.Eval(`(e => {
		e.scrollIntoView({block: "nearest", inline: "nearest"});
		const box = e.getBoundingClientRect();
		return {x: box.x + box.width / 2, y: box.y + box.height / 2};
	})(`+element+`)`)), &at))
	for _, event := range []string{"mousePressed", "mouseReleased"} {
		p.call(nil, "Input.dispatchMouseEvent", object{"type": event, "x": at.X, "y": at.Y, "button": "left", "clickCount": 1})
	}
}

// Type replaces the text of an input.
func (p *Page) Type(selector, text string) {
	p.t.Helper()
	p.Click(selector)
	p.Eval("document.activeElement.select()")
	p.call(nil, "Input.insertText", object{"text": text})
}

// Screenshot writes the window to a PNG file.
func (p *Page) Screenshot(path string) {
	p.t.Helper()
	var picture struct{ Data []byte }
	p.call(&picture, "Page.captureScreenshot", object{})
	require.NoError(p.t, os.WriteFile(path, picture.Data, 0o600))
}
