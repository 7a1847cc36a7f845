-- A stream that starts looks among these for the one whose place it takes.
CREATE INDEX IF NOT EXISTS kindling_events_of_stream_definitions ON kindling_events (app, id)
    WHERE kind = 'kindling.v1.StreamDefined';
