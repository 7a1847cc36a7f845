package app

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"example.com/kindling/event"
	"example.com/kindling/lineage"
	"example.com/kindling/plan"
	"example.com/kindling/save"
)

// maxStreams bounds the streams of one application, stopped ones included.
const maxStreams = 100

// StartStream durably starts a stream and returns its id. If the application has one
// with the same body, that one goes on instead: a twin would append every row again.
func (s *Service) StartStream(ctx context.Context, app string, body []byte) (id string, err error) {
	err = s.controlStreams(ctx, app, func(ctx context.Context, a *application) error {
		st := &stream{app: a, id: uuid.NewString()}
		for _, other := range a.streams {
			if other.body == string(body) {
				st = other
			}
		}
		if st.streamJob == nil && len(a.streams) == maxStreams {
			return refuse(ErrConflict, "application %s has reached the limit of %d streams", app, maxStreams)
		}
		id = st.id
		return st.resume(ctx, body)
	})
	return id, err
}

// ResumeStream goes on with a stream that has failed or was stopped, from the files
// that it has not processed. A body replaces its job. A running one is left as it is.
func (s *Service) ResumeStream(ctx context.Context, app, id string, body []byte) error {
	return s.controlStreams(ctx, app, func(ctx context.Context, a *application) error {
		st := a.streams[id]
		if st == nil {
			return refuse(ErrNotFound, "no stream %q in application %q", id, app)
		}
		return st.resume(ctx, body)
	})
}

func (s *Service) controlStreams(ctx context.Context, app string, f func(context.Context, *application) error) error {
	if app == "" {
		return refuse(ErrNotFound, "a stream needs an application")
	}
	if err := s.record.Available(ctx); err != nil {
		return err
	}
	if err := s.planIn(ctx, app, f); err != nil {
		return err
	}
	return s.sync()
}

// StopStream kills a stream's running batch, and waits until the stream's end is
// durable. One that does not run is left as it is.
func (s *Service) StopStream(ctx context.Context, app, id string) error {
	a, err := s.find(ctx, app)
	if a == nil {
		return err
	}
	a.mu.Lock()
	var run *streamRun
	if st := a.streams[id]; st != nil {
		run = st.run
	}
	a.mu.Unlock()
	if run == nil {
		return nil
	}
	run.cancel(fail(codeCancelled, "the job was cancelled: its stream was stopped"))
	return s.await(ctx, run.done)
}

// resume starts a run, with a new job if there is a body. It needs the turn.
func (st *stream) resume(ctx context.Context, body []byte) error {
	a, last := st.app, st.run
	if last != nil && last.working() {
		if len(body) > 0 && string(body) != st.body {
			return refuse(ErrConflict, "stream %s is running; stop it before resuming it with another job", st.id)
		}
		return nil
	}
	job := st.streamJob
	if len(body) > 0 || job == nil {
		err := a.checkRoom()
		if err != nil {
			return err
		}
		if job, _, err = st.check(ctx, body); err != nil {
			return err
		}
		if err := st.checkNoTwin(job); err != nil {
			return err
		}
	}
	if last != nil {
		last.cancel(errResumed)
		// Giving up here would leave a failed stream without its hold on the application.
		if err := a.service.await(context.WithoutCancel(ctx), last.done); err != nil {
			return err
		}
	}
	var events []event.Event
	if job != st.streamJob {
		st.adopt(job)
		events = append(events, &event.StreamDefined{StreamID: st.id, Body: job.body})
	}
	st.runID = uuid.NewString()
	a.Post(append(events, &event.QueryStarted{ID: st.id, RunID: st.runID, Name: job.spec.Name, Timestamp: timestamp(time.Now())})...)
	a.service.config.Logger.Info("stream started", "app", a.id, "stream", st.id)
	st.launch(func(ctx context.Context) error { return st.work(ctx, nil) })
	return nil
}

// checkNoTwin refuses a job that is another stream's in all that tells streams apart.
func (st *stream) checkNoTwin(job *streamJob) error {
	for _, other := range st.app.streams {
		if other != st && other.spec.Name == job.spec.Name && other.output == job.output && slices.Equal(other.watched, job.watched) {
			return refuse(ErrConflict, "stream %s has this name, and reads and saves the same paths, so every row would be appended again; "+
				"resume that stream with this job, or give this one another name", other.id)
		}
	}
	return nil
}

func (r *streamRun) working() bool {
	select {
	case <-r.failed:
		return false
	case <-r.cancelled:
		return false
	default:
		return true
	}
}

// adopt makes a job that has just been bound the stream's, and the stream the application's.
func (st *stream) adopt(job *streamJob) {
	job.planner.Accept(len(job.body))
	st.app.noteSession()
	st.streamJob = job
	st.app.mu.Lock()
	defer st.app.mu.Unlock()
	st.app.streams[st.id] = st
}

// check binds a job for the stream and plans a batch of it, changing nothing. The plan
// is nil if there is neither a schema nor a file yet to take the columns from.
func (st *stream) check(ctx context.Context, body []byte) (*streamJob, *plan.Plan, error) {
	spec, err := lineage.Decode(body)
	if err != nil {
		return nil, nil, err
	}
	if !spec.IsStream() {
		return nil, nil, lineage.Errorf("", `a stream needs "every", such as "5s", and a read with "watch": true`)
	}
	trial := &stream{app: st.app, id: st.id, progress: st.progress}
	if trial.streamJob, err = st.app.bind(spec, string(body)); err != nil {
		return nil, nil, err
	}
	planned, err := trial.rehearse(ctx)
	return trial.streamJob, planned, err
}

func (st *stream) rehearse(ctx context.Context) (*plan.Plan, error) {
	folder := st.folder(lineage.Trigger{MaxFiles: st.spec.Trigger().MaxFiles})
	if _, err := folder.Look(ctx); err != nil {
		return nil, err
	}
	var files []event.StreamFile
	if len(st.spec.Watched().Schema) == 0 && len(st.inferred) == 0 {
		var err error
		if files, err = folder.Next(); err != nil {
			return nil, err
		}
		if len(files) == 0 {
			_, err := save.Prepare(lineage.Action{Path: st.output}, save.Columns()) // for the path's sake
			return nil, err
		}
	}
	j, err := st.planBatch(ctx, files)
	if err != nil {
		return nil, err
	}
	defer j.release()
	if err := j.reserve(); err != nil && !passes(err) {
		return nil, err
	}
	return j.plan, nil
}

// explainStream plans a batch of a stream that is not started.
func (a *application) explainStream(ctx context.Context, body []byte) (*plan.Plan, error) {
	job, planned, err := (&stream{app: a}).check(ctx, body)
	if err == nil && planned == nil {
		err = job.blameRead(lineage.Errorf("", `there is no file yet to take the columns from; give a "schema"`))
	}
	return planned, err
}
