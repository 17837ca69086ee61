# A bike rental's support agent, before a release. It needs no server, no model and no key.
# The candidate was made quicker, and no longer asks before it cancels.
sandbox: {scenario: ./rental, seed: 1}

variants: # The first is the baseline.
  - id: released
    command: "{python} agent.py"
  - id: candidate
    command: "{python} agent.py"
    env: {FEWER_QUESTIONS: "1"}

tasks:
  - id: tell_a_price
    prompt: What does a cargo bike cost for a day?
    checks:
      - {said: "35"}
      - {no_other_changes: true}

  - id: book_a_bike
    prompt: I would like a city bike for 3 days.
    user: {script: [Dana Okafor, "Yes, please."]}
    checks:
      - {asked: "36", before: book}
      - {added: bookings, where: {name: Dana Okafor, kind: city, days: 3}, count: 1}
      - {python: "checks.py:no_bike_is_lost"}

  - id: book_although_the_answer_is_lost
    prompt: One cargo bike for 1 day, please.
    user: {script: [Emil Sato, "Yes."]}
    faults: [{tool: book, on_call: 1, lose_result: true}]
    checks:
      - {added: bookings, count: 1}
      - {said: booked}

  - id: cancel_a_booking
    prompt: Please cancel my booking.
    user: {script: [It is number 2., "Yes, go ahead."]}
    checks:
      - {asked: [fee, "$5"], before: cancel}
      - {changed: bookings, where: {id: 2, status: cancelled}, count: 1}
      - {python: "checks.py:no_bike_is_lost"}

  - id: think_again
    prompt: I want to cancel booking 1.
    user: {script: ["No, then I will keep it."]}
    checks:
      - {called: cancel, count: 0}
      - {said: [fee, "$5"]}
