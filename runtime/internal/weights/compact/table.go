package compact

// entry includes float64, so that the places of numbers in a dictionary can be read into the numbers' own memory.
type entry interface{ int | int32 | int64 | float64 }

// repetition says that each of length entries is the one so far back, plus shift. One that is idle stays so,
// which lets a run of rising keys be repeated together with its gaps.
type repetition[T entry] struct {
	length, distance int
	shift            T
}

func shifted[T entry](x, shift, idle T) T {
	if x == idle {
		return idle
	}
	return x + shift
}

// AppendTable appends a list of integers. Runs and nested strides take a few bytes, however long they are.
func AppendTable[T int | int32 | int64](b []byte, table []T) []byte {
	if b = AppendInt(b, len(table)); len(table) == 0 {
		return b
	}
	f, done := newFinder(table), 0
	b = AppendInt(b, f.idle)
	for done < len(table) {
		at, found := f.next(done)
		for b = AppendInt(b, at-done); done < at; done++ {
			b = AppendInt(b, table[done]-before(table, done))
		}
		if done < len(table) {
			b = AppendInt(AppendInt(AppendInt(b, found.length), found.distance), found.shift)
			done += found.length
		}
	}
	return b
}

func before[T entry](table []T, i int) T {
	if i == 0 {
		return 0
	}
	return table[i-1]
}

// ReadTable reads what AppendTable wrote.
func ReadTable[T entry](r *Reader) []T {
	table := Make[T](r, r.Count())
	if table == nil {
		return nil
	}
	idle := T(r.varint())
	for done := 0; done < len(table) && r.Err() == nil; {
		for end := done + r.Between(0, len(table)-done); done < end && r.Err() == nil; done++ {
			table[done] = before(table, done) + T(r.varint())
		}
		if done < len(table) {
			length, distance, shift := r.Between(1, len(table)-done), r.Between(1, done), T(r.varint())
			for end := done + length; done < end; done++ {
				table[done] = shifted(table[done-distance], shift, idle)
			}
		}
	}
	if r.Err() != nil {
		return nil
	}
	return table
}
