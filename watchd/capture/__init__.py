"""From camera streams to sightings: sources, motion, the tracker and the process."""
