// Command demo starts the server that its argument names, uploads the example
// data, runs the word count and shows what happened. On a terminal it then keeps
// serving. Run it from the top of the checkout, as "make demo" does.
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/mattn/go-isatty"
)

const (
	dataDir = "examples/data"
	jobFile = "examples/word-count.json"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: demo SERVER-PROGRAM")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	address, err := chooseAddress()
	if err != nil {
		return err
	}
	server := exec.Command(args[0], "--listen", address, "--commands", "examples/commands", "--log-level", "warn")
	server.Stderr = os.Stderr
	server.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // so that Ctrl-C signals it once, from here
	if err := server.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() {
		exited <- server.Wait()
		stop()
	}()

	err = show(ctx, "http://"+address)
	if err == nil && isatty.IsTerminal(os.Stdout.Fd()) {
		fmt.Println("\nServing. Press Ctrl-C to stop.")
		<-ctx.Done()
	} else if err == nil {
		fmt.Println("\nStopping, since this is no terminal. To serve those pages, run", args[0])
	}
	_ = server.Process.Signal(syscall.SIGTERM) // it may have exited
	if exit := <-exited; exit != nil {
		return fmt.Errorf("the server: %w", exit)
	}
	return err
}

// chooseAddress returns the usual address, or a free one if that is taken.
func chooseAddress() (string, error) {
	listener, err := net.Listen("tcp", cmp.Or(os.Getenv("KINDLING_LISTEN"), "127.0.0.1:4040"))
	if errors.Is(err, syscall.EADDRINUSE) {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

type job struct {
	AppID, Status string
	Error         struct{ Message string }
	Result        struct {
		Rows []struct {
			Word string
			N    int
		}
	}
}

type stage struct {
	StageID, NumTasks                 int
	Name, Status                      string
	InputRecords, ShuffleWriteRecords int
}

func show(ctx context.Context, url string) error {
	for errors.Is(call(ctx, http.MethodGet, url+"/healthz", nil, nil), syscall.ECONNREFUSED) {
		time.Sleep(20 * time.Millisecond)
	}
	if err := upload(ctx, url); err != nil {
		return err
	}
	body, err := os.ReadFile(jobFile)
	if err != nil {
		return err
	}
	fmt.Printf("curl -d @%s '%s/api/v1/jobs?wait=30s'\n", jobFile, url)
	var j job
	if err := call(ctx, http.MethodPost, url+"/api/v1/jobs?wait=30s", body, &j); err != nil {
		return err
	}
	if j.Status != "SUCCEEDED" {
		return fmt.Errorf("the job is %s: %s", j.Status, j.Error.Message)
	}
	app := "/api/v1/applications/" + j.AppID
	var stages []stage
	if err := call(ctx, http.MethodGet, url+app+"/stages", nil, &stages); err != nil {
		return err
	}

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\nword\tn")
	for _, row := range j.Result.Rows {
		fmt.Fprintf(table, "%s\t%d\n", row.Word, row.N)
	}
	fmt.Fprintln(table, "\nstage\tname\tstatus\ttasks\trows read\trows shuffled")
	for _, s := range slices.Backward(stages) {
		fmt.Fprintf(table, "%d\t%s\t%s\t%d\t%d\t%d\n", s.StageID, s.Name, s.Status, s.NumTasks, s.InputRecords, s.ShuffleWriteRecords)
	}
	page := "/app/" + j.AppID + "/jobs/job/?id=0"
	fmt.Fprintf(table, "\nIts page\t%s%s\n", url, page)
	fmt.Fprintf(table, "The job\t%s%s/jobs/0\n", url, app)
	fmt.Fprintf(table, "Its stages\t%s%s/stages\n", url, app)
	fmt.Fprintf(table, "The API\t%s/swagger/\n", url)
	fmt.Fprintf(table, "History\thttp://127.0.0.1:18080%s, after: go run ./cmd/history\n", page)
	return table.Flush()
}

func upload(ctx context.Context, url string) error {
	data := os.DirFS(dataDir)
	return fs.WalkDir(data, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(data, name)
		if err != nil {
			return err
		}
		return call(ctx, http.MethodPut, url+"/api/v1/files/"+name, content, nil)
	})
}

// call sends a request, and decodes the reply into answer unless that is nil.
func call(ctx context.Context, method, url string, body []byte, answer any) error {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	switch {
	case err == nil && response.StatusCode >= http.StatusBadRequest:
		return fmt.Errorf("%s %s: %s", method, url, reply)
	case err == nil && answer != nil:
		return json.Unmarshal(reply, answer)
	}
	return err
}
