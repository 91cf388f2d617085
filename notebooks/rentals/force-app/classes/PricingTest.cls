@IsTest
private class PricingTest {
    @IsTest
    static void chargesForEachDay() {
        Equipment__c drill = new Equipment__c(Name = 'Drill', Daily_Rate__c = 12);
        insert drill;
        Rental__c rental = new Rental__c(Equipment__c = drill.Id, Days__c = 3);
        insert rental;
        Assert.areEqual(36, [SELECT Total__c FROM Rental__c WHERE Id = :rental.Id].Total__c);
    }
}
