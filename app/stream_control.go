package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"example.com/kindling/event"
)

// maxStreams bounds the streams of one application, stopped ones included.
const maxStreams = 100

// StartStream durably starts a stream and returns its id. If the application has one
// with the same body, that one goes on instead: a twin would append every row again.
// For the same reason, one that an ended application had is taken over.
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
		err := st.resume(ctx, body)
		id = st.id
		return err
	})
	return id, err
}

// ResumeStream goes on with a stream that has failed or was stopped, from the files
// that it has not processed. A body replaces its job. A running one is left as it is.
func (s *Service) ResumeStream(ctx context.Context, app, id string, body []byte) error {
	err := s.controlStreams(ctx, app, func(ctx context.Context, a *application) error {
		st := a.streams[id]
		if st == nil {
			return refuse(ErrNotFound, "no stream %q in application %q", id, app)
		}
		return st.resume(ctx, body)
	})
	if errors.Is(err, errOver) {
		return fmt.Errorf("%w; start the stream in another, and it goes on from the files that it has processed", err)
	}
	return err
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
	var events []event.Event
	if len(body) > 0 || st.streamJob == nil {
		defined, err := st.define(ctx, string(body))
		if err != nil {
			return err
		}
		events = append(events, defined)
	} else if err := st.endRun(ctx); err != nil {
		return err
	}
	st.runID = uuid.NewString()
	a.Post(append(events, &event.QueryStarted{ID: st.id, RunID: st.runID, Name: st.name, Timestamp: timestamp(time.Now())})...)
	a.service.config.Logger.Info("stream started", "app", a.id, "stream", st.id)
	st.launch(func(ctx context.Context) error {
		if err := a.service.record.Sync(ctx); err != nil { // which completes a record that it took over
			return err
		}
		return st.work(ctx, nil)
	})
	return nil
}

// endRun ends the run of a stream that has failed or is stopping, if it has had one.
func (st *stream) endRun(ctx context.Context) error {
	if st.run == nil {
		return nil
	}
	st.run.cancel(errResumed)
	// Giving up here would leave a failed stream without its hold on the application.
	return st.app.service.await(context.WithoutCancel(ctx), st.run.done)
}

// define gives a stream that is not working a job, and returns the event that says so.
// After an error, the stream is as it was.
func (st *stream) define(ctx context.Context, body string) (*event.StreamDefined, error) {
	a, s := st.app, st.app.service
	job, err := a.bind(body)
	if err = cmp.Or(err, a.checkRoom()); err != nil {
		return nil, err
	}
	if err := s.defining.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.defining.Release(1)
	defined := &event.StreamDefined{StreamID: st.id, Body: body}
	if st.streamJob == nil || !st.equals(job.identity) {
		err = s.checkNoTwin(job.identity)
	}
	if err == nil && st.streamJob == nil {
		err = st.takeOver(ctx, job, defined)
	}
	if err == nil {
		_, err = st.rehearse(ctx, job)
	}
	if err == nil {
		err = st.endRun(ctx)
	}
	if err != nil {
		return nil, err
	}
	st.adopt(job)
	return defined, nil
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
