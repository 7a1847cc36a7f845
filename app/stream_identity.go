package app

import (
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"example.com/kindling/event"
	"example.com/kindling/lineage"
	"example.com/kindling/save"
)

// identity is what makes two jobs the same stream. Were both to start with every
// file, every row would be appended twice.
type identity struct {
	name string
	// watched and output are its paths, with the parameters filled in.
	watched []string
	output  string
}

func identify(spec lineage.Job) (id identity, err error) {
	output, err := spec.ExpandPath(spec.Action.Path)
	if err != nil {
		return id, err
	}
	id = identity{name: spec.Name, output: path.Clean(output)}
	for _, given := range spec.Watched().Path {
		expanded, err := spec.ExpandPath(given)
		if err != nil {
			return id, blameRead(spec, err)
		}
		if save.Within(path.Clean(expanded), id.output) {
			return id, lineage.Errorf(spec.Watched().ID, "path %q is in the folder that the stream saves to", expanded)
		}
		id.watched = append(id.watched, expanded)
	}
	return id, nil
}

func (id identity) equals(other identity) bool {
	samePath := func(a, b string) bool { return path.Clean(a) == path.Clean(b) }
	return id.name == other.name && id.output == other.output && slices.EqualFunc(id.watched, other.watched, samePath)
}

// checkNoTwin refuses the identity of a stream of any open application. It needs
// the service's turn to define streams.
func (s *Service) checkNoTwin(id identity) error {
	for _, a := range s.allLive() {
		a.mu.Lock()
		streams := slices.Collect(maps.Values(a.streams))
		a.mu.Unlock()
		for _, other := range streams {
			if other.equals(id) {
				return refuse(ErrConflict, "stream %s/%s has this name, and reads and saves the same paths, so every row would be appended again; "+
					"resume that stream with this job, stop its application, or give this one another name", a.id, other.id)
			}
		}
	}
	return nil
}

// predecessor returns the last definition of the stream of an ended application that
// had this identity, and that application. There is none once its output is gone.
func (s *Service) predecessor(ctx context.Context, id identity) (app string, last *event.StreamDefined, err error) {
	if saved, _ := os.ReadDir(filepath.Join(s.config.DataDir, id.output)); len(saved) == 0 {
		return "", nil, nil
	}
	places, err := s.record.EndedStreams(ctx)
	if err != nil {
		return "", nil, err
	}
	replaced := map[[2]string]bool{}
	for _, place := range places {
		e, err := s.Archive().Event(ctx, place.App, place.ID)
		if err != nil {
			return "", nil, err
		}
		defined := e.(*event.StreamDefined)
		stream := [2]string{place.App, defined.StreamID}
		if spec, err := lineage.Decode([]byte(defined.Body)); err == nil && !replaced[stream] {
			if earlier, err := identify(spec); err == nil && earlier.equals(id) {
				return place.App, defined, nil
			}
		}
		replaced[stream] = true
	}
	return "", nil, nil
}

// takeOver makes a new stream the continuation of its predecessor, if it has one: it
// gets that one's id, its columns and, once defined is durable, its record of files.
func (st *stream) takeOver(ctx context.Context, job *streamJob, defined *event.StreamDefined) error {
	s := st.app.service
	app, last, err := s.predecessor(ctx, job.identity)
	if last == nil || st.app.streams[last.StreamID] != nil {
		return err
	}
	if len(job.spec.Watched().Schema) == 0 {
		stored, err := s.store.Application(ctx, app)
		if err != nil {
			return err
		}
		streams := pastStreams{}
		if err := s.record.Replay(ctx, stored, streams.apply); err != nil {
			return err
		}
		st.inferred = streams[last.StreamID].inferred
	}
	st.id = last.StreamID
	defined.StreamID, defined.ContinuedFrom, defined.Columns = st.id, app, st.inferred
	return nil
}
