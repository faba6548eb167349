//go:build unix

package servers

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// User and Password log in to the programs.
const (
	User     = "weir"
	Password = "s3cret/pa55@word"
)

const (
	// requireVariable, if set, makes a missing program a failure and not a reason to skip.
	requireVariable = "WEIR_REQUIRE_SERVERS"
	// nobody is who runs the programs in place of root, which PostgreSQL refuses.
	nobody = 65534
)

// Program is a server in a process of its own, which can be stopped and started again. It
// takes only TLS.
type Program struct {
	Port int
	Certificate
	// Folder holds its settings and its data.
	Folder string

	t       testing.TB
	command []string
	ready   string // it logs this once it takes connections
	process *exec.Cmd
}

// find returns the path of a program, or skips the test. Debian keeps servers off the PATH.
func find(t testing.TB, name, debian string) string {
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	if paths, _ := filepath.Glob(filepath.Join(debian, name)); len(paths) > 0 { // the pattern is well formed
		return paths[len(paths)-1]
	}
	require.Empty(t, os.Getenv(requireVariable), "%s is not installed", name)
	t.Skipf("%s is not installed", name)
	return ""
}

func newProgram(t testing.TB, ready string, stop syscall.Signal) *Program {
	folder, err := os.MkdirTemp("", "weir-server") //nolint:usetesting // another user cannot enter t.TempDir
	require.NoError(t, err)
	listener, err := net.Listen("tcp", loopback+":0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	p := &Program{Port: listener.Addr().(*net.TCPAddr).Port, Certificate: NewCertificate(t, folder), Folder: folder, t: t, ready: ready}
	t.Cleanup(func() {
		p.Stop(stop)
		require.NoError(t, os.RemoveAll(folder))
	})
	return p
}

// Address returns HOST:PORT.
func (p *Program) Address() string { return fmt.Sprint(loopback, ":", p.Port) }

func (p *Program) write(name, text string) string {
	path := filepath.Join(p.Folder, name)
	require.NoError(p.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (p *Program) prepare(command ...string) *exec.Cmd {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = p.Folder
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		files, err := filepath.Glob(filepath.Join(p.Folder, "*"))
		require.NoError(p.t, err)
		for _, path := range append(files, p.Folder) {
			require.NoError(p.t, os.Chown(path, nobody, nobody))
		}
	}
	return cmd
}

func (p *Program) run(command ...string) {
	output, err := p.prepare(command...).CombinedOutput()
	require.NoError(p.t, err, "%s", output)
}

// Start returns once the program takes connections.
func (p *Program) Start() {
	log, err := os.Create(filepath.Join(p.Folder, "log"))
	require.NoError(p.t, err)
	cmd := p.prepare(p.command...)
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(p.t, cmd.Start())
	p.process = cmd
	require.NoError(p.t, log.Close())
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		text, err := os.ReadFile(log.Name())
		require.NoError(p.t, err)
		if strings.Contains(string(text), p.ready) {
			return
		}
		require.True(p.t, time.Now().Before(deadline), "%s did not start:\n%s", p.command[0], text)
	}
}

// Stop sends a signal, and waits for the program to end.
func (p *Program) Stop(signal syscall.Signal) {
	if p.process != nil {
		_ = p.process.Process.Signal(signal) // it may have ended
		_ = p.process.Wait()                 // the signal is its error
		p.process = nil
	}
}

// Postgres starts PostgreSQL, with the database postgres. SIGQUIT stops it as a crash would.
func Postgres(t testing.TB) *Program {
	const debian = "/usr/lib/postgresql/*/bin"
	initdb, postgres := find(t, "initdb", debian), find(t, "postgres", debian)
	p := newProgram(t, "ready to accept connections", syscall.SIGQUIT)
	p.run(initdb, "--no-sync", "--encoding=UTF8", "--locale=C", "--auth=scram-sha-256", "--username="+User, "--pwfile="+p.write("password", Password), "data")
	p.command = []string{
		postgres, "-D", "data", "-h", loopback, "-p", fmt.Sprint(p.Port), "--unix_socket_directories=", "--fsync=off", "--timezone=Asia/Tokyo",
		"--ssl=on", "--ssl_cert_file=" + p.Cert, "--ssl_key_file=" + p.Key, "--hba_file=" + p.write("hba", "hostssl all all 127.0.0.1/32 scram-sha-256\n"),
	}
	p.Start()
	return p
}

// Mosquitto starts an MQTT broker. It saves its sessions to mosquitto.db on SIGTERM, and
// refuses the topics under "denied".
func Mosquitto(t testing.TB) *Program {
	mosquitto, passwd := find(t, "mosquitto", "/usr/sbin"), find(t, "mosquitto_passwd", "/usr/bin")
	p := newProgram(t, " running", syscall.SIGKILL)
	p.run(passwd, "-c", "-b", "passwords", User, Password)
	p.write("acl", "user "+User+"\ntopic deny denied/#\ntopic readwrite #\n")
	p.command = []string{mosquitto, "-c", p.write("mosquitto.conf", fmt.Sprintf(`listener %d %s
certfile cert.pem
keyfile key.pem
password_file passwords
acl_file acl
persistence true
max_queued_messages 0
set_tcp_nodelay true
`, p.Port, loopback))}
	p.Start()
	return p
}
