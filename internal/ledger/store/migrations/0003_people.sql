-- What the console and its sign-in need.

-- Tokens and sign-ins.


-- Who has read, exported or changed what.


-- The index of the account.

SELECT 1;
