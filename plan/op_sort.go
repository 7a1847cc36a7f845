package plan

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/kindling/duck"
	"example.com/kindling/plan/expr"
)

func analyzeSort(ctx context.Context, a *analysis) (*dataset, error) {
	input := a.inputs[0]
	keys, err := a.bindAll(expr.SortKey, a.node.By, input.columns)
	if err != nil {
		return nil, err
	}
	values := make([]*expr.Expr, len(keys))
	for i, key := range keys {
		if values[i] = key.Args[0]; values[i].Kind == expr.Literal {
			return nil, textFault(a.node.By[i], nil, fmt.Errorf("a constant orders nothing; name a column, such as %s", duck.Ident(input.columns[0].Name)))
		}
	}
	keyed, positions, err := a.widen(ctx, input, values)
	if err != nil {
		return nil, err
	}
	for i, key := range keys {
		keys[i] = key.WithArgs(expr.Col(positions[i]))
	}
	return a.firstColumns(a.derive(&sorting{keys: keys, partitions: a.node.Partitions}, keyed.columns, keyed), len(input.columns)), nil
}

// sorting gives each partition a range of the keys, and sorts it.
type sorting struct {
	transparent
	keys       []*expr.Expr
	partitions int
}

func (o *sorting) identity() string { return fmt.Sprint(o.partitions, expr.List(o.keys, ", ")) }

func (o *sorting) needs(_ *dataset, want columnSet) []columnSet {
	return []columnSet{want.withExprs(o.keys...)}
}

func (o *sorting) build(s *step) *flow {
	input, order := s.inputs[0], " ORDER BY "+expr.List(o.keys, ", ")
	if !input.layout.groups(nil, o.partitions) {
		input = o.ranges(s, input)
	}
	f := s.newFlow("sort", input)
	f.through(narrow{sql: func(_ *taskSQL, rows string) string { return subquery(f.selectFrom(subquery(rows)) + order) }})
	f.ordered = true
	return f
}

// ranges cuts the rows along the first key if that is an axis, and otherwise shuffles them.
func (o *sorting) ranges(s *step, input *flow) *flow {
	if first := o.keys[0]; strings.HasPrefix(first.Name, "ASC") {
		if sliced, ok := s.tuning.sliceBy(input, first.Columns(), o.partitions); ok {
			return sliced
		}
	}
	return o.partitionByRange(s, input)
}

// splittable reports whether sortKey compares as the keys do. create_sort_key
// compares some types by their parts.
func (o *sorting) splittable(columns []duck.Column) bool {
	return !slices.ContainsFunc(o.keys, func(key *expr.Expr) bool {
		_, found := columns[key.Columns()[0]].Type.FindKind(duck.KindInterval, duck.KindTimeTZ, duck.KindGeometry, duck.KindBit)
		return found
	})
}

// sortKey returns what makes SQL for the keys as one BLOB, given the SQL of each column.
func (o *sorting) sortKey(columns []duck.Column) func(func(field) string) string {
	return func(column func(field) string) string {
		return sortKey(o.keys).Substitute(func(slot int) *expr.Expr {
			return fold(expr.New(expr.Literal, column(field{slot, columns[slot]})), columns[slot].Type)
		}).String()
	}
}

// sortKey is a BLOB that compares as the keys of an ORDER BY do.
func sortKey(keys []*expr.Expr) *expr.Expr {
	// Without a key of varying length, a short one would come as a BIGINT.
	padding := expr.New(expr.Order, "ASC NULLS LAST", expr.New(expr.Literal, "''"))
	var args []*expr.Expr
	for _, key := range append(slices.Clip(keys), padding) {
		args = append(args, key.Args[0], expr.New(expr.Literal, duck.String(key.Name)))
	}
	return expr.New(expr.Call, "create_sort_key", args...)
}

// maxUnsortedReaders is how many tasks may each scan all the files for their range.
// For more, map tasks sort their files, so that a reader skips all but its row groups.
const maxUnsortedReaders = 4

// partitionByRange needs no pass of its own to find the ranges: map tasks report
// a sample of their sort keys, and each reader picks the rows between its bounds.
func (o *sorting) partitionByRange(s *step, child *flow) *flow {
	tuning, splittable, key := s.tuning, o.splittable(s.dataset.columns), o.sortKey(s.dataset.columns)
	count := func(rows size) int { return tuning.shufflePartitions(o.partitions, rows, child.width()) }
	x := s.newExchange("range "+o.identity(), child, func(rows size) arrangement {
		if !splittable || count(rows.atMost()) == 1 {
			return arrangement{unordered: true}
		}
		return arrangement{sortKey: key, sorted: count(rows) > maxUnsortedReaders, unordered: true}
	})
	f := s.readFlow("ranges", x, child, func(r *resolution, out *output) *relation {
		n := max(1, o.partitions)
		if out.Sampled {
			n = count(out.size)
		}
		bounds, stored := r.bounds(out, n), sortKeyColumn
		if !out.Sorted {
			stored = key(field.loaded)
		}
		return &relation{partitions: n, size: out.size, sql: func(t *taskSQL, part span) string {
			return out.readRange(t, stored, bounds, part)
		}}
	})
	f.layout = fixedLayout(o.partitions)
	return f
}

// bounds returns the keys at which ranges 1, 2, … start, as the stage first chose them.
func (r *resolution) bounds(out *output, ranges int) [][]byte {
	if r.shuffles == nil || ranges == 1 {
		return nil
	}
	key := out.exchange.stage.Key
	if _, chosen := r.record.Bounds[key]; !chosen {
		r.record.Bounds[key] = out.chooseBounds(ranges)
	}
	return r.record.Bounds[key]
}

// chooseBounds cuts the samples into ranges of about equal weight. A key that
// outweighs a range ends it, and the rest is shared among the ranges left.
// With few distinct keys there are fewer bounds, and the last ranges are empty.
func (o *output) chooseBounds(ranges int) [][]byte {
	type sample struct {
		key    []byte
		weight float64
	}
	var samples []sample
	var remaining float64
	for _, m := range o.maps {
		for _, key := range m.Samples {
			weight := float64(outputRows(m)) / float64(len(m.Samples))
			samples, remaining = append(samples, sample{key, weight}), remaining+weight
		}
	}
	slices.SortFunc(samples, func(a, b sample) int { return bytes.Compare(a.key, b.key) })
	var bounds [][]byte
	var filled float64
	for i, s := range samples {
		left := ranges - len(bounds)
		if i > 0 && left > 1 && filled >= remaining/float64(left) && !bytes.Equal(s.key, samples[i-1].key) {
			bounds, remaining, filled = append(bounds, s.key), remaining-filled, 0
		}
		filled += s.weight
	}
	return bounds
}

func (o *output) readRange(t *taskSQL, key string, bounds [][]byte, part span) string {
	if part.from > len(bounds) {
		return ""
	}
	var limits []string
	if part.from > 0 {
		limits = append(limits, fmt.Sprintf("%s >= unhex('%x')", key, bounds[part.from-1]))
	}
	if part.to <= len(bounds) {
		limits = append(limits, fmt.Sprintf("%s < unhex('%x')", key, bounds[part.to-1]))
	}
	return o.read(t, o.fetches(span{to: len(o.maps)}), strings.Join(limits, " AND "))
}
