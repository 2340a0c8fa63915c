# Into which pocket does a banknote go?
#
# A recognizer reads the note's picture, sensors test its security features and measure its wear, and the
# rules below put it into one of the categories of the European Central Bank (Decision ECB/2010/14).
# The cases and the limit for soil are made up. The other limits are those for euro notes.
#
#   kbc recognizer demo .        makes the model from synthetic notes, and sorts a batch of them
#   kbc check .                  proves the assertions
#   kbc test .                   runs the tests at the end of this file
#
# For real notes: kbc recognizer train YOUR_IMAGES --out notes.safetensors
format: 1

sources:
  note: {plugin: recognizer, model: notes.safetensors, input: image}

facts:
  uv: {values: "pass, weak, fail"}        # washed notes glow a little, so `weak` alone proves nothing
  magnetic: {values: "pass, fail"}
  infrared: {values: "pass, fail"}
  thread: {values: "present, absent"}
  soil: {range: "[0..100]"}
  length_loss: {range: ">= 0", unit: mm}
  width_loss: {range: ">= 0", unit: mm}
  tape: {range: ">= 0", unit: mm²}
  authenticity: {values: "genuine, doubtful, forged"}
  fitness: {values: "fit, unfit"}
  category: {values: "1, 2, 3, 4a, 4b"}
  pocket: {values: "fit, unfit, inspect, suspect, reject"}

tables:
  authenticity:                           # made-up cases: kbc induces the rules
    decides: authenticity
    cases: |
      | uv   | magnetic | infrared | thread  | authenticity |
      | pass | pass     | pass     | present | genuine      |
      | weak | pass     | pass     | present | doubtful     |
      | fail | pass     | pass     | present | doubtful     |
      | pass | fail     | pass     | present | doubtful     |
      | pass | pass     | fail     | present | doubtful     |
      | pass | pass     | pass     | absent  | doubtful     |
      | weak | fail     | pass     | present | doubtful     |
      | weak | pass     | fail     | present | doubtful     |
      | weak | pass     | pass     | absent  | doubtful     |
      | fail | fail     | pass     | present | forged       |
      | fail | pass     | fail     | present | forged       |
      | fail | pass     | pass     | absent  | forged       |
      | pass | fail     | fail     | present | forged       |
      | weak | fail     | fail     | present | forged       |
      | pass | fail     | pass     | absent  | forged       |
      | weak | fail     | pass     | absent  | forged       |
      | pass | pass     | fail     | absent  | forged       |
      | weak | pass     | fail     | absent  | forged       |
      | fail | fail     | fail     | absent  | forged       |

  fitness:
    decides: fitness
    rules: |
      IF length_loss >= 6 THEN fitness = unfit
      IF width_loss >= 5 THEN fitness = unfit
      IF tape > 400 THEN fitness = unfit
      IF soil > 60 THEN fitness = unfit
      ELSE fitness = fit

  category:
    decides: category
    hit: first
    rules: |
      | note.known | note.confidence | authenticity | fitness | category |
      | no         | -               | -            | -       | 1        |
      | -          | < 0.9           | -            | -       | 1        |
      | -          | -               | forged       | -       | 2        |
      | -          | -               | doubtful     | -       | 3        |
      | -          | -               | genuine      | fit     | 4a       |
      | -          | -               | genuine      | unfit   | 4b       |

  pocket:
    decides: pocket
    undecided: reject                     # a reading is lacking, or the image cannot be read
    rules: |
      | category | pocket  |
      | 1        | reject  |
      | 2        | suspect |
      | 3        | inspect |
      | 4a       | fit     |
      | 4b       | unfit   |

assert:
  - IF note.known = no THEN pocket = reject
  - IF pocket in {fit, unfit} THEN uv = pass AND magnetic = pass AND infrared = pass AND thread = present
  - IF pocket = fit THEN length_loss < 6 AND width_loss < 5 AND tape <= 400

tests:
  - name: a sound note goes back into use
    given: {note.known: yes, note.confidence: 0.99, uv: pass, magnetic: pass, infrared: pass, thread: present,
            soil: 10, length_loss: 0, width_loss: 0, tape: 0}
    expect: {category: 4a, pocket: fit}
  - name: a picture does not prove a note genuine
    given: {note.known: yes, note.confidence: 0.99}
    status: needs
    expect: {pocket: reject}
  - name: a forgery is kept, however it looks
    given: {note.known: yes, note.confidence: 0.99, uv: fail, magnetic: fail, infrared: fail, thread: absent}
    expect: {category: 2, pocket: suspect}
