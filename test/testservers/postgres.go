//go:build integration && unix

package testservers

import (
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
	const password, nobody = "test-password", 65534
	initdb, err := filepath.EvalSymlinks(find(t, "postgres", "initdb", "/usr/lib/postgresql/*/bin"))
	check(t, err)
	dir, port := dataDir(t), freePorts(t, 1)[0]
	var user *syscall.Credential
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		user = &syscall.Credential{Uid: nobody, Gid: nobody}
		check(t, os.Chown(dir, nobody, nobody))
	}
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
	url := "postgres://agenthost:" + password + "@127.0.0.1:" + port + "/postgres?sslmode=disable"
	server := command("postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-c", "unix_socket_directories=")
	serve(t, server, dir, syscall.SIGQUIT, func() error {
		conn, err := pgconn.Connect(t.Context(), url)
		if err != nil {
			return err
		}
		return conn.Close(t.Context())
	})
	return url
}
