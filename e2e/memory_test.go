package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// inlineJob has a megabyte of inline rows, which differ with the letter.
func inlineJob(id string, letter rune) string {
	return fmt.Sprintf(`{"lineage": [{"id": %q, "op": "parallelize", "rows": [{"v": %q}]},
		{"id": "none", "op": "filter", "input": %[1]q, "where": "v = ''"}]}`,
		id, strings.Repeat(string(letter), 1_000_000))
}

func TestWhatApplicationsKeepIsLimited(t *testing.T) {
	t.Parallel()
	s := startServer(t, "--application-memory", "10MB")
	first, second, third := s.newApp(`{}`), s.newApp(`{}`), s.newApp(`{}`)
	for _, letter := range "abcdef" { // each replaces the one before
		s.run(first+"/jobs", inlineJob("a", letter))
	}
	s.run(first+"/jobs", inlineJob("b", 'b'), "Idempotency-Key", "last")
	s.run(second+"/jobs", inlineJob("a", 'a'))
	s.run(second+"/jobs", inlineJob("b", 'b'))
	wantFull := func() {
		t.Helper()
		s.post(first+"/jobs", sumJob).refused(http.StatusConflict, "5.0 MiB", "--application-memory")
		s.post(first+"/streams", copyStream("full", "", numbers)).refused(http.StatusConflict, "--application-memory")
		s.post(third+"/jobs", sumJob).refused(http.StatusTooManyRequests, "10 MiB", "--application-memory")
		s.run(first+"/jobs", inlineJob("b", 'b'), "Idempotency-Key", "last")
		s.run("jobs", inlineJob("alone", 'a'))
		s.wantPositiveMetrics("kindling_application_memory_bytes")
	}
	wantFull()
	s.stop()
	s.start()
	wantFull()

	s.post(first+"/stop", "").want(http.StatusOK)
	// Tasks count too.
	s.run(third+"/jobs", `{"lineage": [{"id": "none", "op": "range", "end": 0, "partitions": 10000}]}`)
	s.post(third+"/jobs", sumJob).refused(http.StatusConflict, "--application-memory")
}

func TestSparseInlineRowsAreLimited(t *testing.T) {
	t.Parallel()
	rows := make([]string, 20_000)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"k%d": 1}`, i)
	}
	startServer(t).post("jobs", `{"lineage": [{"id": "sparse", "op": "parallelize", "rows": [`+strings.Join(rows, ",")+`]}]}`).
		refused(http.StatusBadRequest, "sparse", "50000000 inline values")
}
