//go:build integration && unix

package testservers

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// Postgres starts a PostgreSQL server, and returns the URL of an empty
// database, with its superuser's password in it.
func Postgres(t testing.TB) string {
	t.Helper()
	const password = "test-password"
	initdb, err := filepath.EvalSymlinks(find(t, "postgres", "initdb", "/usr/lib/postgresql/*/bin"))
	check(t, err)
	dir, port := dataDir(t), freePorts(t, 1)[0]
	user := owner(t, dir)
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(filepath.Dir(initdb), program), args...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: user}
		return cmd
	}

	check(t, os.WriteFile(filepath.Join(dir, "password"), []byte(password), 0o644))
	output, err := command("initdb", "--pgdata=data", "--username=agenthost", "--pwfile=password",
		"--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync").CombinedOutput()
	if err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	address := "postgres://agenthost:" + password + "@127.0.0.1:" + port + "/postgres?sslmode=disable"
	server := command("postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-c", "unix_socket_directories=")
	serve(t, server, dir, syscall.SIGQUIT, func() error { return connect(t, address) })
	return address
}

// PgBouncer starts a pooler in transaction mode before the server of a URL, and
// returns the URL that leads through it.
func PgBouncer(t testing.TB, server string) string {
	t.Helper()
	address, err := url.Parse(server)
	check(t, err)
	password, _ := address.User.Password()
	dir, port := dataDir(t), freePorts(t, 1)[0]
	settings := fmt.Sprintf("[databases]\n* = host=127.0.0.1 port=%s user=%s password=%s\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %s\n"+
		"unix_socket_dir =\nauth_type = any\npool_mode = transaction\nmax_client_conn = 500\nserver_idle_timeout = 1\n", address.Port(), address.User.Username(), password, port)
	check(t, os.WriteFile(filepath.Join(dir, "pgbouncer.ini"), []byte(settings), 0o644))
	pooler := exec.Command(find(t, "postgres", "pgbouncer", "/usr/sbin"), "pgbouncer.ini")
	pooler.SysProcAttr = &syscall.SysProcAttr{Credential: owner(t, dir)}
	address.Host = "127.0.0.1:" + port
	serve(t, pooler, dir, syscall.SIGQUIT, func() error { return connect(t, address.String()) })
	return address.String()
}

// owner gives dir to the user that its server runs as, which must not be root.
func owner(t testing.TB, dir string) *syscall.Credential {
	const nobody = 65534
	if os.Geteuid() != 0 {
		return nil
	}
	check(t, os.Chown(dir, nobody, nobody))
	return &syscall.Credential{Uid: nobody, Gid: nobody}
}

func connect(t testing.TB, address string) error {
	conn, err := pgconn.Connect(t.Context(), address)
	if err != nil {
		return err
	}
	return conn.Close(t.Context())
}
