package plan

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"example.com/kindling/task"
)

// sink is where a stage's rows go.
type sink interface {
	// open chooses how to write rows of the size.
	open(rows size) (shape, writer)
}

// writer returns the SELECT that an attempt writes, given that of its rows, and where it goes.
type writer func(rows string, partition int, id int64) (string, task.Write)

// newStage makes the stage that writes a flow to a sink, and says how it would
// be resolved if every estimate held.
func (b *builder) newStage(name string, root *flow, to sink) (*task.Stage, decision) {
	planned := estimate(root)
	v := &resolver{root: root, sink: to, recipe: b.recipe(root, planned, to), querier: b.session.planner.env.Querier, timeZone: b.timeZone}
	stage := &task.Stage{Name: name, Deterministic: !root.unstable, Resolver: v, Fits: v.fits}
	for _, f := range stageFlows(root) {
		for _, x := range f.reads {
			stage.Parents = appendStage(stage.Parents, x.stage)
		}
	}
	for _, origin := range stageOrigins(root) {
		stage.RDDs = append(stage.RDDs, *origin)
	}
	shape, _ := to.open(planned.size)
	shape.Tasks, stage.PlannedTasks = planned.partitions, planned.partitions
	return stage, decision{size: planned.size, shape: shape, recipe: v.recipe}
}

// stageFlows lists the flows of the stage that ends in root, inputs first.
func stageFlows(root *flow) []*flow {
	return postOrder([]*flow{root}, func(f *flow) []*flow { return f.inputs })
}

// stageOrigins lists the user's nodes in the stage that ends in root, inputs first.
func stageOrigins(root *flow) []*task.RDD {
	var origins []*task.RDD
	positions := map[int]int{}
	for _, f := range stageFlows(root) {
		for _, origin := range f.origins {
			if at, listed := positions[origin.ID]; !listed {
				positions[origin.ID], origins = len(origins), append(origins, origin)
			} else if origin.Cached {
				origins[at] = origin
			}
		}
	}
	return origins
}

// decision is what a stage's readers are planned from.
type decision struct {
	size   size
	shape  shape
	recipe string
}

// estimate opens a flow over the planned outputs of its parents.
func estimate(f *flow) *relation { return f.open(&resolution{}) }

func appendStage(stages []*task.Stage, stage *task.Stage) []*task.Stage {
	if slices.ContainsFunc(stages, func(other *task.Stage) bool { return other.Key == stage.Key }) {
		return stages
	}
	return append(stages, stage)
}

// stageRecord is all that a stage's tasks were derived from, besides the plan.
type stageRecord struct {
	shape
	// Rows are the parents' sizes, by key, as they were first seen.
	Rows map[string]int64 `json:"rows,omitempty"`
	// Bounds are the sort keys at which a parent's rows are cut into ranges.
	Bounds map[string][][]byte `json:"bounds,omitempty"`
	// Recipe is that of the release which began the stage.
	Recipe string `json:"recipe,omitempty"`
}

// resolution is one try at opening a stage's flows. With no shuffles it is an estimate.
type resolution struct {
	shuffles task.Shuffles
	record   stageRecord
	missing  []*task.Stage
	reads    []*task.Stage
	err      error
}

// output returns what the exchange's stage wrote, or nil if that must run first.
func (r *resolution) output(x *exchange) *output {
	if r.shuffles == nil {
		return x.planned
	}
	key := x.stage.Key
	shuffle, ok := r.shuffles.Shuffle(key)
	if !ok {
		r.missing = appendStage(r.missing, x.stage)
		return nil
	}
	r.reads = appendStage(r.reads, x.stage)
	out := &output{exchange: x, maps: shuffle.Maps}
	if err := json.Unmarshal(shuffle.Record, &out.shape); err != nil {
		r.err = fmt.Errorf("reading the record of %s: %w", x.stage.Name, err)
		return nil
	}
	rows, seen := r.record.Rows[key]
	if !seen {
		for _, m := range shuffle.Maps {
			rows += outputRows(m)
		}
		r.record.Rows[key] = rows
	}
	out.size = x.planned.size.observed(float64(rows))
	return out
}

func outputRows(m task.Output) (rows int64) {
	for _, file := range m.Files {
		rows += file.Rows
	}
	return rows
}

// resolver is a stage's task.Resolver.
type resolver struct {
	root     *flow
	sink     sink
	recipe   string
	querier  task.Querier
	timeZone string
}

// Resolve implements task.Resolver.
func (v *resolver) Resolve(shuffles task.Shuffles, earlier json.RawMessage) (task.Resolution, error) {
	r := &resolution{shuffles: shuffles, record: stageRecord{Rows: map[string]int64{}, Bounds: map[string][][]byte{}}}
	if earlier == nil {
		r.record.Recipe = v.recipe
	} else if err := json.Unmarshal(earlier, &r.record); err != nil {
		return task.Resolution{}, fmt.Errorf("reading a stage's record: %w", err)
	}
	rows := v.root.open(r)
	if rows == nil {
		return task.Resolution{Missing: r.missing}, r.err
	}
	shape, write := v.sink.open(rows.size)
	r.record.shape, r.record.Tasks = shape, rows.partitions
	record, err := json.Marshal(r.record)
	if err != nil {
		return task.Resolution{}, fmt.Errorf("recording a stage: %w", err)
	}
	trace := func(partition int) *taskSQL {
		t := &taskSQL{}
		rows.sql(t, only(partition))
		return t
	}
	return task.Resolution{
		Reads: r.reads, Record: record, Tasks: rows.partitions,
		Program: func(partition, attempt int, id int64) *task.Program {
			return v.program(rows, write, partition, attempt, id)
		},
		Blocks: func(partition int) []task.BlockID {
			if !v.root.cached {
				return nil
			}
			return trace(partition).blocks
		},
		Blame: func(ctx context.Context, partition int, failure *task.Failure) *task.Failure {
			return trace(partition).blame(ctx, v, failure)
		},
	}, nil
}

func (v *resolver) program(rows *relation, write writer, partition, attempt int, id int64) *task.Program {
	t := &taskSQL{attempt: attempt}
	sql := rows.sql(t, only(partition))
	program := &task.Program{TimeZone: v.timeZone, Query: t.query}
	program.Query.SQL, program.Write = write(v.root.orEmpty(sql), partition, id)
	if sql == "" && !program.Write.KeepEmpty {
		return nil
	}
	return program
}
