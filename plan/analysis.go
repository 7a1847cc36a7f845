package plan

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/kindling/duck"
	"example.com/kindling/lineage"
	"example.com/kindling/plan/expr"
	"example.com/kindling/task"
)

// analysis checks one node and makes its datasets.
type analysis struct {
	draft *draft
	*definition
	inputs []*dataset
	origin *task.RDD
}

func (d *draft) newAnalysis(def *definition) *analysis {
	a := &analysis{draft: d, definition: def, origin: &task.RDD{Name: def.node.ID, Op: def.node.Op}}
	for _, input := range def.inputs {
		dataset := d.analyzed[input].dataset
		a.inputs = append(a.inputs, dataset)
		if !slices.Contains(a.origin.Parents, dataset.origin.ID) {
			a.origin.Parents = append(a.origin.Parents, dataset.origin.ID)
		}
	}
	return a
}

// faultf is a fault of the node being analyzed.
func faultf(format string, args ...any) error { return lineage.Errorf("", format, args...) }

// derive makes a dataset of this node.
func (a *analysis) derive(op operator, columns []duck.Column, inputs ...*dataset) *dataset {
	d := &dataset{op: op, inputs: inputs, columns: columns, origin: a.origin}
	parts := []string{a.node.ID, a.draft.timeZone(), fmt.Sprintf("%T", op), op.identity(), fmt.Sprintf("%q", columns)}
	for _, input := range inputs {
		parts, d.samples = append(parts, input.fingerprint), max(d.samples, input.samples)
	}
	d.fingerprint = digest(parts...)
	d.glanceable = glanceable(op) && !slices.ContainsFunc(inputs, func(input *dataset) bool { return !input.glanceable })
	return d
}

// unrepeatable sets the dataset apart from any other job's if an expression is volatile.
func (a *analysis) unrepeatable(d *dataset, exprs ...*expr.Expr) *dataset {
	if volatile(exprs...) {
		d.fingerprint = digest(d.fingerprint, strconv.FormatInt(a.job.Seed, 10))
	}
	return d
}

func volatile(exprs ...*expr.Expr) bool { return slices.ContainsFunc(exprs, (*expr.Expr).Volatile) }

// own makes sure that the node ends in a dataset of its own.
func (a *analysis) own(d *dataset) *dataset {
	if d.origin == a.origin {
		return d
	}
	return a.project(d, d.columns, expr.Cols(len(d.columns)))
}

func (a *analysis) scope(columns []duck.Column) expr.Scope {
	return expr.Scope{Catalog: a.draft.session.planner.catalog, Columns: columns, Params: a.job.Job.Params, Now: a.job.Now}
}

// textFault says which of the node's texts is at fault, and why.
func textFault(text string, columns []duck.Column, cause error) error {
	const shown = 120
	if slices.ContainsFunc(columns, func(c duck.Column) bool { return c.Name == text }) {
		return faultf("`%s`: %v; to mean the column of that name, write it in double quotes", text, cause)
	}
	if runes := []rune(text); len(runes) > shown {
		text = string(runes[:shown]) + "…"
	}
	return faultf("`%s`: %v", text, cause)
}

func (a *analysis) syntax(form expr.Form, text string) (expr.Syntax, error) {
	return form.Decode(a.job.trees[form.Statement(text)])
}

// checkCalls refuses aggregate and window functions, but for the allowed kind.
func checkCalls(e *expr.Expr, allowed expr.Kind) (err error) {
	e.Walk(func(part *expr.Expr) {
		switch {
		case part.Kind == expr.Aggregate && allowed != expr.Aggregate:
			err = fmt.Errorf("%s is an aggregate function, which belongs in the aggregates of an aggregate node", functionName(part))
		case part.Kind == expr.Window && allowed != expr.Window:
			err = errors.New("OVER (…) belongs in a window node")
		case part.Kind == allowed && allowed != expr.Call && slices.ContainsFunc(part.Args, func(arg *expr.Expr) bool { return arg.Has(allowed) }):
			err = fmt.Errorf("%s cannot hold another function of its kind; use two nodes", functionName(part))
		}
	})
	return err
}

func functionName(call *expr.Expr) string {
	if call.Name == "count_star" {
		return "count"
	}
	return call.Name
}

// bind makes a text into an expression that is computed from one row.
func (a *analysis) bind(form expr.Form, text string, columns []duck.Column) (*expr.Expr, error) {
	var e *expr.Expr
	syntax, err := a.syntax(form, text)
	if err == nil {
		e, err = a.scope(columns).Bind(syntax)
	}
	if err == nil {
		err = checkCalls(e, expr.Call)
	}
	if err != nil {
		return nil, textFault(text, columns, err)
	}
	return e, nil
}

// bindAll binds texts that need no names.
func (a *analysis) bindAll(form expr.Form, texts []string, columns []duck.Column) ([]*expr.Expr, error) {
	exprs := make([]*expr.Expr, len(texts))
	for i, text := range texts {
		e, err := a.bind(form, text, columns)
		if err != nil {
			return nil, err
		}
		exprs[i] = e
	}
	return exprs, nil
}

// bindItems binds a SELECT list, whose items must have names, after some earlier items.
func (a *analysis) bindItems(texts []string, columns []duck.Column, earlier []expr.Item, allowed expr.Kind) ([]expr.Item, error) {
	scope := a.scope(columns)
	scope.Earlier = slices.Clip(earlier)
	for _, text := range texts {
		var items []expr.Item
		syntax, err := a.syntax(expr.Value, text)
		if err == nil {
			items, err = scope.BindItems(syntax)
		}
		for _, item := range items {
			if err == nil {
				err = checkCalls(item.Expr, allowed)
			}
			if err == nil && item.Name == "" {
				err = errors.New("a computed column needs a name: add AS name")
			}
		}
		if err != nil {
			return nil, textFault(text, columns, err)
		}
		scope.Earlier = append(scope.Earlier, items...)
	}
	return scope.Earlier[len(earlier):], nil
}

// bindCondition binds a text that must be true or false.
func (a *analysis) bindCondition(ctx context.Context, text string, columns []duck.Column) (*expr.Expr, error) {
	condition, err := a.bind(expr.Value, text, columns)
	if err != nil {
		return nil, err
	}
	checked, types, err := a.check(ctx, columns, condition)
	if err != nil {
		return nil, err
	}
	if t := types[0]; t.Kind() != duck.KindBoolean && t != duck.Null && !t.Numeric() {
		return nil, textFault(text, nil, fmt.Errorf("a condition must be BOOLEAN, and this is %s", t))
	}
	return checked[0], nil
}

// types returns the type of each expression over the columns.
func (a *analysis) types(ctx context.Context, columns []duck.Column, exprs ...*expr.Expr) ([]duck.Type, error) {
	types := make([]duck.Type, len(exprs))
	var computed []*expr.Expr
	for _, e := range exprs {
		if e.Kind != expr.Column {
			computed = append(computed, e)
		}
	}
	var described []duck.Type
	if len(computed) > 0 {
		var used fields
		for _, column := range (columnSet{}).withExprs(computed...) {
			used = append(used, field{column, columns[column]})
		}
		var err error
		if described, err = a.describe(ctx, columns, selectSQL([]string{expr.List(computed, ", ")}, subquery(used.empty()))); err != nil {
			return nil, err
		}
	}
	for i, e := range exprs {
		if e.Kind == expr.Column {
			types[i] = columns[e.Index].Type
		} else {
			types[i], described = described[0], described[1:]
		}
	}
	return types, nil
}

var slotName = regexp.MustCompile(`\bc\d+\b`)

// describe returns the types of a SELECT over the columns, or DuckDB's objection
// to it with the columns under their own names.
func (a *analysis) describe(ctx context.Context, columns []duck.Column, sql string) ([]duck.Type, error) {
	types, err := a.draft.session.planner.analyzer.describe(ctx, sql)
	var failure *task.Failure
	if !errors.As(err, &failure) || failure.Kind != task.UserError {
		return types, err
	}
	return nil, faultf("%s", slotName.ReplaceAllStringFunc(failure.Message, func(slot string) string {
		// Slots are printed bare, so one in quotes is the user's own word, such as a struct's field.
		users := strings.Contains(sql, duck.Ident(slot)) || strings.Contains(sql, duck.String(slot))
		if i, err := strconv.Atoi(slot[1:]); err == nil && !users && i < len(columns) && columns[i].Name != "" {
			return columns[i].Name
		}
		return slot
	}))
}

// schema returns the columns that the node declares.
func (a *analysis) schema(ctx context.Context) ([]duck.Column, error) {
	columns := make([]duck.Column, len(a.node.Schema))
	nulls := make([]*expr.Expr, len(columns))
	for i, text := range a.node.Schema {
		syntax, err := a.syntax(expr.Definition, text)
		if err == nil {
			columns[i], err = syntax.Definition()
		}
		if err != nil {
			return nil, textFault(text, nil, fmt.Errorf(`%w; a schema's entry is a name and a type, such as "price DECIMAL(10,2)"`, err))
		}
		nulls[i] = cast(expr.New(expr.Literal, "NULL"), columns[i].Type)
	}
	types, err := a.types(ctx, nil, nulls...)
	if err != nil {
		return nil, err
	}
	for i := range columns {
		columns[i].Type = types[i]
	}
	return columns, checkNames(columns)
}

func cast(e *expr.Expr, to duck.Type) *expr.Expr { return expr.New(expr.Cast, string(to), e) }

// checkNames refuses a node's columns if two have one name.
func checkNames(columns []duck.Column) error {
	seen := map[string]bool{}
	for _, column := range columns {
		if seen[column.Name] {
			return faultf("two columns would be named %q; give one another name", column.Name)
		}
		seen[column.Name] = true
	}
	return nil
}
