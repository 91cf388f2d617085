-- No table changes. From this version an entry may be about a folder (its mode says so, and its content is empty),
-- and a conversation may hold `output` and `todo` events. An older CodeLoop would restore such a folder as a file.
SELECT 1
