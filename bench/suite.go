package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// suite is some workloads over the files of one data folder.
type suite struct {
	name      string
	data      string
	tables    []table
	workloads []workload
	// fresh makes the tables' files look new to each run.
	fresh bool
}

// reset removes what a run left.
func (s suite) reset() error {
	if s.fresh {
		for _, t := range s.tables {
			if err := os.Chtimes(t.Path, time.Time{}, time.Now()); err != nil {
				return err
			}
		}
	}
	return os.RemoveAll(filepath.Join(s.data, savePath))
}

// table is a view that the peers' SQL reads.
type table struct {
	Name   string `json:"name"`
	Format string `json:"format"`
	Path   string `json:"path"`
	// Schema spares Spark a pass over CSV and JSON. The others infer it.
	Schema string `json:"schema,omitempty"`
}

// workload is a job, and SQL that does the same.
type workload struct {
	name string
	Job  json.RawMessage `json:"job"`
	SQL  string          `json:"sql"`
	// SparkSQL stands in for SQL where the dialects differ.
	SparkSQL string `json:"sparkSQL"`
	// Save is set if the job saves Parquet under savePath rather than return rows.
	Save *saving `json:"save"`
}

type saving struct {
	PartitionBy []string `json:"partitionBy"`
	// Check is SQL over the view "saved" whose rows stand for the answer.
	Check string `json:"check"`
}

// savePath is where every engine saves, under the data folder.
const savePath = "out"

// engine runs workloads until it is closed.
type engine interface {
	run(ctx context.Context, w workload) (answer, error)
	// process is the root of the engine's processes.
	process() process
	close()
}

// contender is an engine that has yet to start.
type contender struct {
	name  string
	start func(context.Context, suite) (engine, error)
}

// contenders are Kindling, DuckDB and, if there is one, Spark.
func (o options) contenders() []contender {
	all := []contender{o.kindling("Kindling"), {"DuckDB", startDuckDB}}
	if o.Python != "" {
		all = append(all, contender{"Spark", o.startSpark})
	}
	return all
}

// outcome is how one engine did on a suite.
type outcome struct {
	name    string
	times   []time.Duration
	answers []answer
	peak    int64
}

func (o outcome) total() (sum time.Duration) {
	for _, t := range o.times {
		sum += t
	}
	return sum
}

// compare runs a suite on each engine in turn, checks that they agree, and prints the table.
func (o options) compare(ctx context.Context, s suite) error {
	s = o.selected(s)
	var outcomes []outcome
	for _, c := range o.contenders() {
		result, err := c.measure(ctx, s)
		if err != nil {
			return err
		}
		outcomes = append(outcomes, result)
	}
	printComparison(s, outcomes)
	return checkAnswers(s, outcomes)
}

func (o options) selected(s suite) suite {
	s.workloads = slices.DeleteFunc(s.workloads, func(w workload) bool { return o.Only != nil && !o.Only.MatchString(w.name) })
	return s
}

func (c contender) measure(ctx context.Context, s suite) (outcome, error) {
	log.Printf("%s on %s", s.name, c.name)
	result := outcome{name: c.name}
	e, err := c.start(ctx, s)
	if err != nil {
		return result, fmt.Errorf("starting %s: %w", c.name, err)
	}
	defer e.close()
	e.process().resetPeak()
	for _, w := range s.workloads {
		var last answer
		took, err := median(3, func() (time.Duration, error) {
			if err := s.reset(); err != nil {
				return 0, err
			}
			return timed(func() (err error) {
				last, err = e.run(ctx, w)
				return err
			})
		})
		if err == nil && w.Save != nil {
			last, err = checkSaved(ctx, s, w.Save)
		}
		if err != nil {
			return result, fmt.Errorf("%s on %s: %w", w.name, c.name, err)
		}
		result.times, result.answers = append(result.times, took), append(result.answers, last)
	}
	result.peak = e.process().peak()
	return result, s.reset()
}

// patience ends the repeats of a slow measurement early.
const patience = 3 * time.Second

// median measures once to warm up, and then up to runs times.
func median(runs int, measure func() (time.Duration, error)) (time.Duration, error) {
	if _, err := measure(); err != nil {
		return 0, err
	}
	var times []time.Duration
	for spent := time.Duration(0); len(times) < runs && spent < patience; {
		took, err := measure()
		if err != nil {
			return 0, err
		}
		times, spent = append(times, took), spent+took
	}
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]) / 2, nil
}

func timed(work func() error) (time.Duration, error) {
	start := time.Now()
	err := work()
	return time.Since(start), err
}
