package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	sdk "example.com/kindling/client"
)

func streamFirstFilesWithoutRows(_ *testing.T, _ *server, c client) {
	for format, contents := range map[string][2]string{"csv": {"n\n", "n\n1\n"}, "json": {"[]", `[{"n": 1}]`}} {
		dir := "rowless-" + format
		c.put(dir+"/in/a."+format, contents[0])
		s := c.startStream(c.newApp(`{}`), strings.Replace(copyStream(dir, `"maxFiles": 1,`, ""), "true}",
			`true}, {"id": "next", "op": "map", "input": "new", "columns": ["n + 1 AS n"]}`, 1))
		c.put(dir+"/in/b."+format, contents[1])
		s.processed(2)
		c.wantSaved(dir+"/out", `{"n":2}`)
	}
}

func streamSkippedRows(t *testing.T, _ *server, c client) {
	c.put("skipping/in/a.csv", "n\n1\ntwo\nthree\n")
	state := c.startStream(c.newApp(`{}`), copyStream("skipping", "", numbers+`"options": {"onBadRow": "skip"},`)).processed(1)
	if state.NumSkippedRows != 2 || state.Batches[0].NumSkippedRows != 2 {
		t.Errorf("after two bad rows: %+v", state)
	}
	mentions(t, c.cli("", "stream", "status", state.Ref().String()).exits(0), "2 bad rows")
	mentions(t, c.cli("", "stream", "ls").exits(0), state.Ref().String())
}

func streamRenamedFile(t *testing.T, srv *server, c client) {
	c.put("renamed/in/a.csv", "n\n1\n")
	s := c.startStream(c.newApp(`{}`), copyStream("renamed", "", numbers))
	s.processed(1)
	if born, err := exec.Command("stat", "--printf=%W", srv.data).Output(); err != nil || string(born) == "0" {
		t.Skip("this file system keeps no times of birth")
	}
	c.post(s.path+"/stop", "").want(http.StatusOK)
	in := filepath.Join(srv.data, "renamed", "in")
	check(t, os.Rename(filepath.Join(in, "a.csv"), filepath.Join(in, "a.done.csv")))
	c.put("renamed/in/b.csv", "n\n2\n")
	c.post(s.path+"/resume", "").want(http.StatusOK)
	s.until("the new file is processed", func(state sdk.Stream) bool { return state.NumBatches == 2 })

	// A later run knows it by its new path.
	s.stop()
	c.put("renamed/in/a.done.csv", "n\n1\n")
	c.post(s.path+"/resume", "").want(http.StatusOK)
	s.until("the change is seen", func(state sdk.Stream) bool { return state.NumChangedFiles == 1 })
	c.wantSaved("renamed/out", `{"n":1}`, `{"n":2}`)
}

func TestAStreamWaitsForPostgres(t *testing.T) {
	t.Parallel()
	db := startDatabase(t)
	srv := startServer(t, "--database-url", db.url)
	body, open := gatedStream(srv, "outage")
	srv.put("outage/in/a.csv", "n\n1\n")
	s := srv.startStream(srv.newApp(`{}`), body)
	s.awaitJob(0)
	idle := srv.startStream(s.app, copyStream("idle", "", numbers))

	db.setDown(true)
	srv.put("idle/in/a.csv", "n\n1\n")
	srv.put("outage/in/b.csv", "n\n2\n")
	open()
	eventually(t, "the batch's events are held up", func() bool { return strings.Contains(srv.log(), "cannot record events") })
	db.setDown(false)
	s.processed(2)
	idle.processed(1)
	srv.wantSaved("outage/out", `{"n":1}`, `{"n":2}`)
	srv.wantSaved("idle/out", `{"n":1}`)
}
