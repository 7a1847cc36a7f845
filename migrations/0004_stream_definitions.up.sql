-- A new stream looks among these for the one whose record of files it takes over.
CREATE INDEX IF NOT EXISTS kindling_events_of_stream_definitions ON kindling_events (app, id)
    WHERE kind = 'kindling.v1.StreamDefined';
