# A knowledge base that uses every part of the stored format.
format: 1
facts:
  size: {label: 尺寸, values: small < large, words: {any size: "small, large"}, cost: 2}
  colour: {values: "red, blue", open: true, optional: true}
  speed: {unit: km/h, range: "[0..100]", levels: {slow: "< 50", fast: ">= 50"}}
  count: {integer: true}
  due: {type: date}
tables:
  grade:
    id: order
    weight: times
    cases: |
      | order | size  | speed | mass  | times | grade |
      | a     | small | 10    | 1.5   | 2     | A     |
      | b     | large | -     | 2     | 1     | B     |
      | c     | small | fast  |       | 1     | B     |
      | d     | small | 70    |       | 1     | C     |
  action:
    hit: first
    undecided: wait
    rules: |
      IF grade = A AND (colour != red OR count > 3) THEN action = sell
      IF due <= 2030-01-01 AND colour = missing THEN action = hold
      ELSE action = scrap
assert:
  - IF size = large THEN action != sell
tests:
  - given: {size: small, speed: 10, mass: 1.5, colour: [blue, green]}
    expect: {action: sell}
  - name: nothing is known
    given: {}
    status: needs
